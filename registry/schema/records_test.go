package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"sazava/registry/schema/internal/budget"
)

// doubling returns an Avro record that holds its leaf 2^levels times.
func doubling(leaf, fallback string, levels int) string {
	text := `{"type":"record","name":"R0","fields":[` + leaf + `]}`
	for n := range levels {
		text = fmt.Sprintf(`{"type":"record","name":"R%d","fields":[{"name":"a","type":%s%s},{"name":"b","type":"R%d"%[3]s}]}`, n+1, text, fallback, n)
	}
	return text
}

func delimited(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

func TestASchemaCannotMakeAHugeRecordOfAFewBytes(t *testing.T) {
	long, many := strings.Repeat("n", 490), 150_000
	list := func(item string) string {
		return string(binary.AppendVarint(nil, int64(many))) + strings.Repeat(item, many) + "\x00"
	}
	wide := "message W { int32 " + long + " = 1; } message L { repeated W w = 1; }"
	for name, c := range map[string]struct {
		kind            Type
		schema, payload string
	}{
		"empty records": {Avro, doubling("", "", 60), ""},
		"fields' names": {Avro, `{"type":"array","items":` + doubling(`{"name":"`+long+`","type":"int"}`, "", 0) + `}`, list("\x00")},
		"symbols":       {Avro, `{"type":"array","items":{"type":"enum","name":"E","symbols":["` + long + `"]}}`, list("\x00")},
		"messages":      {Protobuf, proto3 + "message M { repeated W w = 1; }" + wide, "\x00" + strings.Repeat(delimited(1, ""), many)},
		"groups":        {Protobuf, proto2 + "message M { repeated group G = 1 { repeated int32 " + long + " = 2; } }", "\x00" + strings.Repeat("\x0b\x0c", many)},
		"map entries":   {Protobuf, proto3 + "message M { repeated M m = 1; map<int32, W> w = 2; }" + wide, "\x00" + strings.Repeat(delimited(1, delimited(2, "")), many)},
		"packed enums":  {Protobuf, proto3 + "message M { repeated E e = 1; } enum E { " + long + " = 0; }", "\x00" + delimited(1, strings.Repeat("\x00", many))},
		"within an Any": {
			Protobuf, proto3 + `import "google/protobuf/any.proto"; message M { google.protobuf.Any a = 1; }` + wide,
			"\x00" + delimited(1, delimited(1, "x/L")+delimited(2, strings.Repeat(delimited(1, ""), many))),
		},
	} {
		if shown, err := parse(t, c.kind, c.schema).Decode(nil, []byte(c.payload)); !errors.Is(err, budget.ErrSpent) {
			t.Errorf("%s: got %d bytes, %v", name, len(shown), err)
		}
	}
}

func TestASchemaCannotMakeEncodingARecordTakeLong(t *testing.T) {
	defs := []string{`"d0":{}`}
	for n := range 60 {
		defs = append(defs, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/definitions/d%d"},{"$ref":"#/definitions/d%[2]d"}]}`, n+1, n))
	}
	leaf := `{"name":"s","type":"string","default":"` + strings.Repeat("x", 500_000) + `"}`
	for name, c := range map[string]struct {
		kind          Type
		schema, given string
	}{
		"defaults of defaults": {Avro, `["null",` + doubling(leaf, `,"default":{}`, 15) + `]`, "null"},
		"a default many times": {Avro, `{"type":"array","items":` + doubling(leaf, "", 0) + `}`, "[{}" + strings.Repeat(",{}", 10_000) + "]"},
		"$ref":                 {JSON, `{"$ref":"#/definitions/d60","definitions":{` + strings.Join(defs, ",") + `}}`, "1"},
		"the record's depth":   {JSON, `{"items":{"$ref":"#"},"contains":{"$ref":"#"}}`, strings.Repeat("[", 60) + "1" + strings.Repeat("]", 60)},
	} {
		encode, _ := parse(t, c.kind, c.schema).Encoder("")
		if payload, err := encode([]byte(c.given)); !errors.Is(err, budget.ErrSpent) {
			t.Errorf("%s: got %d bytes, %v", name, len(payload), err)
		}
	}
}

func TestALargeRecordOfAnOrdinarySchemaIsWithinItsBudget(t *testing.T) {
	line := `{"product":"a product's name","quantity":2,"note":"none"}`
	given := `{"lines":[` + line + strings.Repeat(","+line, 17_000) + "]}"
	for kind, text := range map[Type]string{
		Avro: `{"type":"record","name":"Order","fields":[{"name":"lines","type":{"type":"array","items":{"type":"record","name":"Line","fields":[
			{"name":"product","type":"string"},{"name":"quantity","type":"int"},{"name":"note","type":["null","string"]}]}}}]}`,
		Protobuf: proto3 + "message Order { repeated Line lines = 1; } message Line { string product = 1; int32 quantity = 2; string note = 3; }",
		JSON:     `{"properties":{"lines":{"items":{"$ref":"#/definitions/line"}}},"definitions":{"line":{"additionalProperties":{"type":["string","integer"]}}}}`,
	} {
		s := parse(t, kind, text)
		encode, _ := s.Encoder("")
		payload, err := encode([]byte(given))
		if shown, undecoded := s.Decode(nil, payload); string(shown) != given {
			t.Errorf("%s: got %.100s: %v, %v", kind, shown, err, undecoded)
		}
	}
}

func TestAnAvroBlockMayGiveItsSize(t *testing.T) {
	s := parse(t, Avro, `{"type":"map","values":["boolean","double"]}`)
	if shown, err := s.Decode(nil, []byte("\x01\x08\x02a\x00\x01\x02\x02b\x02\x00\x00\x00\x00\x00\x00\xf0\x3f\x00")); string(shown) != `{"a":true,"b":1}` {
		t.Errorf("got %s, %v", shown, err)
	}
}
