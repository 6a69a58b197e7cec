package schema

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"
)

func noReferences(Reference) (Source, error) { return Source{}, errors.New("no such version") }

// source refers to each further text, given as name=text, under that name.
func source(kind Type, text string, others ...string) (Source, Finder) {
	s, texts := Source{Type: kind, Text: text}, map[string]string{}
	for _, other := range others {
		name, text, _ := strings.Cut(other, "=")
		s.References, texts[name] = append(s.References, Reference{name, name, 1}), text
	}
	return s, func(r Reference) (Source, error) { return Source{Type: kind, Text: texts[r.Subject]}, nil }
}

func parse(t *testing.T, kind Type, text string, others ...string) Schema {
	t.Helper()
	s, find := source(kind, text, others...)
	parsed, _, err := Reprint(s, find, false)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return parsed
}

const proto2, proto3 = `syntax = "proto2"; `, `syntax = "proto3"; `

func TestTheStoredTextIsAReprint(t *testing.T) {
	for _, c := range []struct {
		kind                     Type
		given, plain, normalized string
	}{{
		Avro, "\ufeff// A comment.\r\n" + `{"z":1e10,"y":"/*é\u001f*/","name":"a.R","type":"record","fields":[{"type":{"type":"enum","name":"E","namespace":"a","symbols":[]},"name":"e"},
			{"name":"f","type":{"type":"float"},"default":"1.50","order":"IGNORE"},{"name":"g","type":["null","a.R"]}]}`,
		`{"type":"record","name":"R","namespace":"a","fields":[{"name":"e","type":{"type":"enum","name":"E","symbols":[]}},{"name":"f","type":"float","default":1.5,"order":"ignore"},{"name":"g","type":["null","R"]}],"z":1.0E10,"y":"/*é\u001F*/"}`,
		`{"type":"record","name":"a.R","fields":[{"name":"e","type":{"type":"enum","name":"a.E","symbols":[]}},{"name":"f","type":"float","default":1.5,"order":"ignore"},{"name":"g","type":["null","a.R"]}],"y":"/*é\u001F*/","z":1.0E10}`,
	}, {
		JSON, "\ufeff{\r\n\"type\": \"number\", \"maximum\": 1.50}", `{"type":"number","maximum":1.50}`, `{"maximum":1.50,"type":"number"}`,
	}, {
		Protobuf, "\ufeff" + proto3 + "package p; // Gone.\r\n" + `import "google/type/money.proto"; enum E {Z=0;B=2;A=1;} message M{google.type.Money m=2;.p.E e=1;} message N{}`,
		"syntax = \"proto3\";\npackage p;\n\nimport \"google/type/money.proto\";\n\nmessage M {\n  google.type.Money m = 2;\n  E e = 1;\n}\nmessage N {}\nenum E {\n  Z = 0;\n  B = 2;\n  A = 1;\n}\n",
		"syntax = \"proto3\";\npackage p;\n\nimport \"google/type/money.proto\";\n\nmessage M {\n  .p.E e = 1;\n  .google.type.Money m = 2;\n}\nmessage N {}\nenum E {\n  Z = 0;\n  A = 1;\n  B = 2;\n}\n",
	}} {
		if s := parse(t, c.kind, c.given); s.Text(false) != c.plain || s.Text(true) != c.normalized {
			t.Errorf("got\n%s\nand normalized\n%s", s.Text(false), s.Text(true))
		}
	}
}

func TestAProtoFileKeepsItsDescriptorThroughItsTextAndItsBase64(t *testing.T) {
	for _, text := range []string{
		proto3 + `package a.b; import public "confluent/meta.proto"; import "confluent/type/decimal.proto"; option java_package = "x\"\n"; option optimize_for = SPEED;
			message M { reserved 7, 9 to 11, 100 to max; reserved "old"; option deprecated = true;
				message First { message a {} message M {} .a.b.M outer = 1; } map<string, First> by_name = 1; message Second {} map<int32, E> more = 8;
				optional int32 n = 2 [json_name = "N", (confluent.field_meta) = {doc: "é", tags: ["x", "y"], params: [{key: "k", value: "v"}]}];
				repeated confluent.type.Decimal d = 3 [deprecated = true]; oneof o { string s = 4; First.a t = 5; } enum E { option allow_alias = true; A = 0; B = 0; reserved 5 to max; } }
			service S { rpc M (stream .a.b.M) returns (.a.b.M.First) { option deprecated = true; } }`,
		proto2 + `import "google/protobuf/descriptor.proto"; message M { required bytes b = 1 [default = "\0'\"\\\xff"]; optional double d = 2 [default = -inf]; optional float f = 6 [default = 1e20];
			optional string s = 3 [default = "a\tb", (x) = -1.5]; optional sint64 i = 7 [default = -4]; message Before {} repeated group G = 4 { optional int32 i = 5; } extensions 100 to 199; }
			extend google.protobuf.FieldOptions { optional double x = 5000; } extend M { optional M next = 100; }`,
		`edition = "2023"; option features.field_presence = IMPLICIT; message M { reserved old; M m = 1 [features.message_encoding = DELIMITED]; repeated int32 r = 2; int32 q = 3 [features.field_presence = LEGACY_REQUIRED]; }`,
	} {
		first, err := Parse(Source{Type: Protobuf, Text: text}, noReferences)
		if err != nil {
			t.Fatal(err)
		}
		if again := parse(t, Protobuf, text); again.Formatted() != first.Formatted() {
			t.Errorf("the descriptor changes through\n%s", again.Text(false))
		}
		if got := parse(t, Protobuf, first.Formatted()).Text(false); got != first.Text(false) {
			t.Errorf("from base64:\n%s\nwant:\n%s", got, first.Text(false))
		}
		if normal := parse(t, Protobuf, first.Text(true)); normal.Text(true) != first.Text(true) || len(normal.Reads(first, false)) > 0 {
			t.Errorf("normalizing changes\n%s", first.Text(true))
		}
	}
}

func TestWhatJavaClientsSendAsProtobufIsTaken(t *testing.T) {
	entries := proto3 + `message M { repeated .M.MEntry m = 1; message MEntry { option map_entry = true; string key = 1; int32 value = 2; } }`
	if got, want := parse(t, Protobuf, entries).Text(false), parse(t, Protobuf, proto3+`message M { map<string, int32> m = 1; }`).Text(false); got != want {
		t.Errorf("got %s", got)
	}
	if got := parse(t, Protobuf, proto3+`message M { int32 i = 1 [(confluent.field_meta) = {doc: "d"}]; }`).Text(false); strings.Contains(got, "import") || !strings.Contains(got, `doc: "d"`) {
		t.Errorf("got %s", got)
	}
}

func TestABadSchemaIsRefusedByItsCause(t *testing.T) {
	file := filepath.Join(t.TempDir(), "there.proto")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	field := func(more string) string { return `{"type":"record","name":"R","fields":[{"name":"a",` + more + `}]}` }
	for kind, cases := range map[Type]map[string]string{
		Avro: {
			"": "empty", "{\n,": "line 2", `"int" x`: "not JSON", `"Nope"`: `"Nope" is not defined`, `["int","int"]`: "twice", `[["int"]]`: "holds a union",
			`{"type":"fixed","name":"1a","size":1}`: "not a name", field(`"type":"int","default":"x"`): "does not fit", field(`"type":"R","default":{}`): "does not fit",
			field(`"type":{"type":"enum","name":"R","symbols":[]}`): "defined twice", strings.Repeat("[", 300) + strings.Repeat("]", 300): "deeper",
			`"` + strings.Repeat("x", BytesMax) + `"`: "may have", `{"type":"record","name":"R","namespace":"` + strings.Repeat("n", 600) + `"}`: "more than 500",
		},
		JSON: {
			`{"enum":[1` + strings.Repeat(",1", 100_000) + "]}": "more than 100000 values",
			"[]": "is an object", `{"type":"text"}`: `"type" must be`, `{"properties":{"a":1}}`: `"a" must be a schema`, `{"minLength":-1}`: "whole number",
			`{"$ref":"#/nothing"}`: "leads to nothing", `{"$ref":"file://` + file + `"}`: "never fetched", `{"$ref":"#anchor"}`: "leads to nothing",
			strings.Repeat(`{"not":`, 300) + "{}" + strings.Repeat("}", 300): "deeper",
		},
		Protobuf: {
			"message {": "line 1", proto3 + "message M { Nope n = 1; }": "Nope", proto3 + `import "` + file + `";`: "not built in", proto3 + `import "default";`: "cycle",
			strings.Repeat(";", 200_001): "more than 200000", "message " + strings.Repeat("N", 600) + " {}": "at most 500",
			"abcd": "neither", strings.Repeat("message M {", 50_000): "deeper", "option (a)" + strings.Repeat(".b", 50_000) + " = 1;": "deeper",
			proto3 + `message M { int32 a = 1; int32 b = 1; } // map_entry`: "same tag",
		},
	} {
		for text, want := range cases {
			if _, _, err := Reprint(Source{Type: kind, Text: text}, noReferences, false); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %.80s: got %.200v, want %q", kind, text, err, want)
			}
		}
	}
}

func TestReferencesAreBounded(t *testing.T) {
	endless := func(r Reference) (Source, error) {
		return Source{Type: Avro, Text: `"int"`, References: []Reference{{"n", "s", r.Version + 1}}}, nil
	}
	if _, err := Parse(Source{Type: Avro, Text: `"int"`, References: []Reference{{"n", "s", 1}}}, endless); !errors.Is(err, errTooMany) {
		t.Errorf("got %v", err)
	}
}

// Each case gives the first fault when the new schema reads, and when the old one does.
func TestCompatibility(t *testing.T) {
	record := func(fields string) string { return `{"type":"record","name":"R","fields":[` + fields + `]}` }
	message := func(body string) string { return proto3 + "enum E { Z = 0; } message N {} message M {" + body + "}" }
	closed := func(properties string) string {
		return `{"additionalProperties":false,"properties":{` + properties + `}}`
	}
	list := func(leaf string) string {
		return `{"$ref":"#/definitions/l","definitions":{"l":{"properties":{"next":{"$ref":"#/definitions/l"},"v":{"type":"` + leaf + `"}}}}}`
	}
	for kind, cases := range map[Type][][4]string{
		Avro: {
			{`"int"`, `["null","long"]`, "", "TYPE_MISMATCH"},
			{record(``), record(`{"name":"a","type":"int"}`), "READER_FIELD_MISSING_DEFAULT_VALUE", ""},
			{record(`{"name":"a","type":"int"}`), record(`{"name":"b","type":"int","aliases":["a"]}`), "", "READER_FIELD_MISSING_DEFAULT_VALUE"},
			{`["null",` + record(`{"name":"n","type":["null","R"]}`) + `]`, `["null",` + record(`{"name":"n","type":["R","int"]}`) + `]`, "MISSING_UNION_BRANCH", "MISSING_UNION_BRANCH"},
			{`{"type":"enum","name":"E","symbols":["A"]}`, `{"type":"enum","name":"x.E","symbols":["A","B"]}`, "", "MISSING_ENUM_SYMBOLS"},
			{`{"type":"fixed","name":"F","size":1}`, `{"type":"fixed","name":"G","aliases":["F"],"size":2}`, "FIXED_SIZE_MISMATCH", "NAME_MISMATCH"},
		},
		Protobuf: {
			{message("int32 a = 1; string b = 2; map<string, int32> m = 4;"), message("E x = 1; repeated bytes b = 2; N c = 3; map<string, int64> renamed = 4;"), "", ""},
			{message("int32 a = 1;"), message("sint32 a = 1;"), "FIELD_SCALAR_KIND_CHANGED", "FIELD_SCALAR_KIND_CHANGED"},
			{message("bytes a = 1;"), message("N a = 1;"), "FIELD_KIND_CHANGED", "FIELD_KIND_CHANGED"},
			{message("M a = 1;"), message("N a = 1;"), "FIELD_NAMED_TYPE_CHANGED", "FIELD_NAMED_TYPE_CHANGED"},
			{message("int32 a = 1;"), message("repeated int32 a = 1;"), "", ""},
			{message("optional int32 a = 1;"), message("repeated int32 a = 1;"), "FIELD_NUMERIC_LABEL_CHANGED", "FIELD_NUMERIC_LABEL_CHANGED"},
			{message(""), message("message Inner {}"), "", "MESSAGE_REMOVED"},
			{message("int32 a = 1; int32 b = 2;"), message("oneof o { int32 a = 1; int32 b = 2; }"), "MULTIPLE_FIELDS_MOVED_TO_ONEOF", ""},
			{message("oneof o { int32 a = 1; }"), message("oneof o { int32 a = 1; int32 b = 2; }"), "", "ONEOF_FIELD_REMOVED"},
			{proto2 + "message M {}", proto2 + "message M { required int32 a = 1; }", "REQUIRED_FIELD_ADDED", "REQUIRED_FIELD_REMOVED"},
			{proto3 + "package a;", proto3 + "package b;", "PACKAGE_CHANGED", "PACKAGE_CHANGED"},
		},
		JSON: {
			{`{"type":"object"}`, `{"type":"object","properties":{"a":{"type":"string"}}}`, "PROPERTY_ADDED_TO_OPEN_CONTENT_MODEL", ""},
			{closed(``), closed(`"a":{"type":"string"}`), "", "PROPERTY_REMOVED_FROM_CLOSED_CONTENT_MODEL"},
			{`{"properties":{"a":{}}}`, `{"properties":{"a":{}},"required":["a"]}`, "REQUIRED_ATTRIBUTE_ADDED", ""},
			{`{"properties":{"a":{}}}`, `{"properties":{"a":{"default":1}},"required":["a"]}`, "", ""},
			{closed(``), `{}`, "", "SCHEMA_NARROWED"},
			{`{"type":["integer","null"]}`, `{"oneOf":[{"type":"null"},{"type":"number"}]}`, "", "TYPE_NARROWED"},
			{`{"anyOf":[{"type":"null"},{"type":"boolean"}]}`, `{"anyOf":[{"type":"null"},{"type":"string"},{"type":"boolean"}]}`, "", "SUM_TYPE_NARROWED"},
			{`{"allOf":[{"type":"object"}]}`, `{"allOf":[{"type":"object"},{"required":["a"]}]}`, "REQUIRED_ATTRIBUTE_ADDED", ""},
			{`{"const":"a"}`, `{"enum":["a","b"]}`, "", "ENUM_ARRAY_NARROWED"},
			{`{"exclusiveMaximum":5}`, `{"maximum":5}`, "", "MAXIMUM_DECREASED"},
			{`{"$schema":"http://json-schema.org/draft-04/schema#","minimum":5,"exclusiveMinimum":true}`, `{"minimum":5}`, "", "MINIMUM_INCREASED"},
			{`{"multipleOf":0.3}`, `{"multipleOf":0.1}`, "", "MULTIPLE_OF_CHANGED"},
			{`{"maxLength":1,"pattern":"(?=a)"}`, `{"minLength":1}`, "MIN_LENGTH_INCREASED", "MAX_LENGTH_DECREASED"},
			{`{"items":[{"type":"integer"}]}`, `{"$schema":"https://json-schema.org/draft/2020-12/schema","prefixItems":[{"type":"number"}]}`, "", "TYPE_NARROWED"},
			{`{"not":{"type":"number"}}`, `{"not":{"type":"integer"}}`, "", "NOT_TYPE_EXTENDED"},
			{`{"if":{"required":["a"]},"then":{"required":["b"]}}`, `{}`, "", "CONDITION_CHANGED"},
			{`{"dependencies":{"a":["b"]}}`, `{}`, "", "REQUIRED_ATTRIBUTE_ADDED"},
			{list("integer"), list("number"), "", "TYPE_NARROWED"},
			{`{"properties":{"a":{"type":"integer"},"b":{"$ref":"#/properties/a"}}}`, `{"allOf":[{"$ref":"#/d/properties/a"},{"$ref":"#/d"}],"d":{"properties":{"a":{},"b":{"type":"number"}}}}`, "", "TYPE_NARROWED"},
			{`{"patternProperties":{"^x{2}":{"type":"integer"}}}`, `{"patternProperties":{"^x{2}":{"type":"integer"}},"properties":{"xxa":{"type":"number"}}}`, "", "TYPE_NARROWED"},
			{`{"$ref":"#"}`, `{"anyOf":[{"$ref":"#"}]}`, "", ""},
		},
	} {
		for _, c := range cases {
			old, changed := parse(t, kind, c[0]), parse(t, kind, c[1])
			first := func(reader, writer Schema) string {
				fault, _, _ := strings.Cut(strings.Join(reader.Reads(writer, false), ""), ":")
				return fault
			}
			if got := [4]string{first(old, parse(t, kind, c[0])), first(changed, parse(t, kind, c[1])), first(changed, old), first(old, changed)}; got != [4]string{"", "", c[2], c[3]} {
				t.Errorf("from %s to %s: got %q", c[0], c[1], got)
			}
		}
	}
}

func TestAChangeInAReferenceCounts(t *testing.T) {
	for kind, c := range map[Type][4]string{
		Avro:     {`["F"]`, `F={"type":"fixed","name":"F","size":%s}`, "1", "2"},
		Protobuf: {proto3 + `import "f"; message M { F f = 1; }`, "f=" + proto3 + `message F { %s a = 1; }`, "int32", "string"},
		JSON:     {`{"$id":"urn:x","items":{"$ref":"f.json#/definitions/a"}}`, `f.json={"definitions":{"a":{"$ref":"#b"},"b":{"$id":"#b","type":"%s"}}}`, "null", "string"},
	} {
		if parse(t, kind, c[0], fmt.Sprintf(c[1], c[2])).Reads(parse(t, kind, c[0], fmt.Sprintf(c[1], c[3])), false) == nil {
			t.Errorf("%s: it passes", kind)
		}
	}
}

func TestAComparisonThatWouldTakeLongFails(t *testing.T) {
	wide := func(order int) Schema {
		var branches []string
		for i := range 1500 {
			branches = append(branches, fmt.Sprintf(`{"const":%d}`, 750+order*(i-750)))
		}
		return parse(t, JSON, `{"oneOf":[`+strings.Join(branches, ",")+`]}`)
	}
	if got := wide(1).Reads(wide(-1), false); len(got) != 1 || !strings.Contains(got[0], "too large") {
		t.Errorf("got %.200q", got)
	}
	if got := wide(1).Reads(wide(1), false); got != nil {
		t.Errorf("with the branches in the same order: %.200q", got)
	}
}

func TestRecordsRoundTrip(t *testing.T) {
	order := `{"type":"record","name":"R","fields":[{"name":"n","type":"long"},{"name":"s","type":["null","string"],"default":null}]}`
	nested := proto3 + `package p; message A { int32 i = 1; } message B { map<int32, int32> m = 1; message C { string user_id = 1; } }`
	for _, c := range []struct {
		kind                                 Type
		schema, message, given, bytes, shown string
	}{
		{Avro, order, "", `{"n": 9007199254740993, "s": "a"}`, "\x82\x80\x80\x80\x80\x80\x80\x20\x02\x02a", `{"n":9007199254740993,"s":"a"}`},
		{Avro, order, "", `{"n":1,"s":{"string":"a"}}`, "\x02\x02\x02a", `{"n":1,"s":"a"}`},
		{Avro, order, "", `{"n":1}`, "\x02\x00", `{"n":1,"s":null}`},
		{Avro, order, "", `{"n":1,"S":"a"}`, "", `no field "S"`},
		{Avro, order, "", `{"n":1.5}`, "", `1.5`},
		{Avro, `["int","long"]`, "", `{"long":1}`, "\x02\x02", `{"long":1}`},
		{Avro, `{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}`, "", `-12.3`, "\x04\xfb\x32", `-12.30`},
		{Avro, `["null",{"type":"map","values":"float"}]`, "", `{"map":{"map":0.1,"a":"NaN"}}`, "*", `{"map":{"a":"NaN","map":0.1}}`},
		{Avro, `{"type":"array","items":["null",{"type":"fixed","name":"a.F","size":2}]}`, "", `["\u0000\u00ff",null]`, "\x04\x02\x00\xff\x00\x00", `["\u0000ÿ",null]`},
		{Avro, `["null",{"type":"long","logicalType":"timestamp-micros"},{"type":"enum","name":"a.E","symbols":["A"]},"string"]`, "", `{"a.E":"A"}`, "\x04\x00", `{"a.E":"A"}`},
		{Protobuf, nested, "", `{}`, "\x00", `{"i":0}`},
		{Protobuf, nested, "B.C", `{"userId":"u"}`, "\x04\x02\x02\x0a\x01u", `{"user_id":"u"}`},
		{Protobuf, nested, "p.A", `{"j":1}`, "", `unknown field`},
		{JSON, `{"required":["a"]}`, "", `{ "a": 1.0 }`, `{"a":1.0}`, `{"a":1.0}`},
		{JSON, `{"properties":{"a":{"type":"string"}}}`, "", `{"a":1}`, "", `properties/a`},
	} {
		s := parse(t, c.kind, c.schema)
		encode, err := s.Encoder(c.message)
		if err != nil {
			t.Fatal(err)
		}
		payload, err := encode([]byte(c.given))
		if c.bytes == "" {
			if err == nil || !strings.Contains(err.Error(), c.shown) {
				t.Errorf("%s: got %v, want %q", c.given, err, c.shown)
			}
			continue
		}
		if shown, undecoded := s.Decode(nil, payload); err != nil || undecoded != nil || string(payload) != c.bytes && c.bytes != "*" || string(shown) != c.shown {
			t.Errorf("%s: got %q and %s: %v, %v", c.given, payload, shown, err, undecoded)
		} else if _, err := encode(shown); err != nil {
			t.Errorf("%s is not read back: %v", shown, err)
		}
	}
}

func TestANestedMessageIsFoundWhetherOrNotItsWriterCountsTheEntriesOfMaps(t *testing.T) {
	s := parse(t, Protobuf, proto3+"message M { map<int32, int32> m = 1; message N { int32 n = 1; } }")
	for client, path := range map[string]string{"Python": "\x04\x00\x02", "JavaScript": "\x04\x00\x00"} {
		if got, err := s.Decode([]byte(path), []byte("\x08\x07")); string(got) != `{"n":7}` {
			t.Errorf("%s: got %s, %v", client, got, err)
		}
	}
}

func TestADescriptorNeedsNoJSONNames(t *testing.T) {
	field := func(name string, number int32) *descriptorpb.FieldDescriptorProto {
		return &descriptorpb.FieldDescriptorProto{Name: &name, Number: &number, Type: descriptorpb.FieldDescriptorProto_TYPE_BOOL.Enum()}
	}
	encoded, err := proto.Marshal(&descriptorpb.FileDescriptorProto{
		Syntax: new("proto3"), MessageType: []*descriptorpb.DescriptorProto{{Name: new("M"), Field: []*descriptorpb.FieldDescriptorProto{field("a_b", 1), field("c", 2)}}},
	})
	if got := parse(t, Protobuf, base64.StdEncoding.EncodeToString(encoded)).Text(false); err != nil || !strings.Contains(got, "bool a_b = 1;\n  bool c = 2;") {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestBadBytesAreAnError(t *testing.T) {
	for s, payloads := range map[Schema][]string{
		parse(t, Avro, `{"type":"array","items":"null"}`): {"\xfe\xff\xff\xff\xff\xff\xff\x7f\x00", "\x00\x00", ""},
		parse(t, Protobuf, proto3+"message M {}"):         {"", "\x02\x02", "\x01", "\x00\x0a\x7f"},
		parse(t, JSON, "{}"):                              {"{"},
	} {
		for _, payload := range payloads {
			if shown, err := s.Decode(nil, []byte(payload)); err == nil {
				t.Errorf("%s %q: got %.100s", s.Type(), payload, shown)
			}
		}
	}
}

func FuzzAReprintIsItsOwnReprint(f *testing.F) {
	f.Add(`{"type":"record","name":"a.R","fields":[{"name":"n","type":["null","R",{"type":"enum","name":"E","symbols":["A"]}],"default":null}]}`)
	f.Add(`{"$id":"a","properties":{"a":{"$ref":"#"}},"oneOf":[{"type":"null"},{"enum":[1]}],"items":[true]}`)
	f.Add(proto3 + `package p; message M { map<string, M> m = 1; oneof o { int32 i = 2 [deprecated = true]; } }`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range []Type{Avro, Protobuf, JSON} {
			if s, printed, err := Reprint(Source{Type: kind, Text: text}, noReferences, false); err == nil {
				if again := parse(t, kind, printed); again.Text(false) != printed || again.Reads(s, false) != nil && kind == Protobuf {
					t.Errorf("%s becomes %s", printed, again.Text(false))
				}
			}
		}
	})
}
