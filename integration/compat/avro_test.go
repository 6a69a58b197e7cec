//go:build compat

package compat

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"sazava/registry/schema"
)

// An avroWriter draws a schema. Two with the same seed draw the same one, but for the choices that one of them changes.
type avroWriter struct {
	changes *rand.Rand
	// odds is one in how many choices are changed, or 0 for none.
	odds    int
	defined []string
}

func pick[T any](w *avroWriter, r *rand.Rand, options ...T) T {
	chosen := r.IntN(len(options))
	if w.odds > 0 && w.changes.IntN(w.odds) == 0 {
		chosen = w.changes.IntN(len(options))
	}
	return options[chosen]
}

func rarely(w *avroWriter, r *rand.Rand, options ...string) string {
	return pick(w, r, append(make([]string, 3*len(options)), options...)...)
}

func object(r *rand.Rand, members ...string) string {
	r.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	return "{ " + strings.Join(strings.FieldsFunc(strings.Join(members, "\x00"), func(c rune) bool { return c == 0 }), ", ") + "}"
}

func (w *avroWriter) extra(r *rand.Rand) string {
	return rarely(w, r, `"doc":"é\t\u0001\/\"\u2028😀"`, `"doc":null`, `"x":{"b":[1.50,-0,1e2,1e7,0.0001,-0.0,1e400],"a":1234567890123456789}`,
		`"logicalType":"decimal","precision":4`, `"connect.name":"a", "connect.name":null`, `"values":1`)
}

// draw returns a type, and a default that fits it, if it knows one. Each part has its own seed, so a change stays local.
func (w *avroWriter) draw(seed uint64, depth int, space string, inUnion bool) (text, fallback string) {
	r := rand.New(rand.NewPCG(seed, 0))
	seeds := [4]uint64{r.Uint64(), r.Uint64(), r.Uint64(), r.Uint64()}
	kinds := []string{"primitive", "primitive", "primitive", "enum", "fixed", "use", "record", "record", "array", "map", "union", "union"}
	switch {
	case depth == 0:
		kinds = kinds[5:]
	case depth > 2:
		kinds = kinds[:6]
	case inUnion:
		kinds = kinds[:10]
	}
	switch kind := pick(w, r, kinds...); {
	case kind == "use" && len(w.defined) > 0:
		return `"` + pick(w, r, w.defined...) + `"`, ""
	case kind == "array":
		items, _ := w.draw(seeds[0], depth+1, space, false)
		return object(r, `"type":"array"`, `"items":`+items, rarely(w, r, `"default":[]`)), "[]"
	case kind == "map":
		values, fallback := w.draw(seeds[0], depth+1, space, false)
		return object(r, `"type":"map"`, `"values":`+values), map[bool]string{true: "{}", false: `{"k": ` + fallback + "}"}[fallback == ""]
	case kind == "union":
		var branches []string
		for _, seed := range seeds[:pick(w, r, 1, 2, 2, 3)] {
			text, fallback = w.draw(seed, depth+1, space, true)
			branches = append(branches, text)
		}
		return "[" + strings.Join(branches, ", ") + "]", fallback
	case kind == "record" || kind == "enum" || kind == "fixed":
		return w.named(r, kind, seeds, depth, space)
	}
	p := pick(w, r, [2]string{"null", "null"}, [2]string{"boolean", "true"}, [2]string{"int", "-7"}, [2]string{"long", "3000000000"},
		[2]string{"float", "1.10"}, [2]string{"double", "25e-5"}, [2]string{"bytes", `"\u00ff"`}, [2]string{"string", `""`})
	return pick(w, r, `"`+p[0]+`"`, object(r, `"type":"`+p[0]+`"`, w.extra(r))), p[1]
}

func (w *avroWriter) named(r *rand.Rand, kind string, seeds [4]uint64, depth int, space string) (text, fallback string) {
	own := fmt.Sprint("N", seeds[0]%1000)
	name, namespace := own+rarely(w, r, "b"), ""
	switch other := rarely(w, r, "a", "a.b", ".", "dotted"); other {
	case "":
	case "dotted":
		name, space = "c."+name, "c"
	default:
		space = strings.TrimPrefix(other, ".")
		namespace = `"namespace":"` + space + `"`
	}
	members := []string{`"type":"` + kind + `"`, `"name":"` + name + `"`, namespace, w.extra(r), rarely(w, r, `"aliases":["`+own+`","`+own+`b"]`, `"aliases":["a.`+own+`",".`+own+`"]`)}
	w.defined = append(w.defined, strings.TrimPrefix(space+"."+strings.TrimPrefix(name, "c."), "."))
	switch kind {
	case "enum":
		return object(r, append(members, `"symbols":`+pick(w, r, `["A"]`, `["B","A"]`, `["A","B","É"]`), rarely(w, r, `"default":"A"`))...), `"A"`
	case "fixed":
		return object(r, append(members, `"size":`+pick(w, r, "1", "1", "2"))...), `"a"`
	}
	var fields []string
	for i, seed := range seeds[:pick(w, r, 0, 1, 2, 2, 3, 4)] {
		text, fallback := w.draw(seed, depth+1, space, false)
		r := rand.New(rand.NewPCG(seed, 1))
		if fallback = pick(w, r, "", "", "", "", fallback, fallback, fallback, fallback, rarely(w, r, `"2.50"`, "1", "null")); fallback != "" {
			fallback = `"default":` + fallback
		}
		fields = append(fields, object(r, fmt.Sprintf(`"name":"f%d%s"`, i, rarely(w, r, "b")), `"type":`+text, fallback, w.extra(r),
			rarely(w, r, `"order":"Descending"`, `"order":"ascending"`, fmt.Sprintf(`"aliases":["f%db"]`, i))))
	}
	return object(r, append(members, `"fields":[`+strings.Join(fields, ",")+"]")...), ""
}

func TestAvrosTextAndVerdictsAreThoseOfItsJavaLibrary(t *testing.T) {
	const pairs = 5000
	var texts []string
	for seed := range uint64(pairs) {
		for _, odds := range []int{0, 4 + int(seed%20)} {
			text, _ := (&avroWriter{changes: rand.New(rand.NewPCG(seed, 2)), odds: odds}).draw(seed, 0, "", false)
			texts = append(texts, text)
		}
	}
	judged := lines(java(t, avroJars, "testdata/AvroJudge.java").input(strings.Join(texts, "\n")).run())
	equal(t, "the lines from Java", len(judged), 3*pairs)
	verdicts, differences := map[string]int{}, 0
	for pair := range pairs {
		var parsed [2]schema.Schema
		got := [3]string{2: "-"}
		for i := range parsed {
			source := schema.Source{Type: schema.Avro, Text: texts[2*pair+i]}
			if _, printed, err := schema.Reprint(source, nil, false); err != nil {
				got[i] = "invalid"
			} else { // Java judges the text as it was given.
				parsed[i], got[i] = must(schema.Parse(source, nil))(t), printed
			}
		}
		if got[0] != "invalid" && got[1] != "invalid" {
			got[2] = fmt.Sprint(parsed[0].Reads(parsed[1], false) == nil, parsed[1].Reads(parsed[0], false) == nil)
		}
		if verdicts[got[2]]++; got != [3]string(judged[3*pair:]) {
			t.Errorf("for\n%s\ngot\n%s\nand Java\n%s", strings.Join(texts[2*pair:][:2], "\n"), strings.Join(got[:], "\n"), strings.Join(judged[3*pair:][:3], "\n"))
			if differences++; differences == 5 {
				t.FailNow()
			}
		}
	}
	t.Logf("verdicts: %v", verdicts)
	for _, verdict := range []string{"-", "true true", "true false", "false true", "false false"} {
		if verdicts[verdict] < pairs/50 {
			t.Errorf("only %d pairs have the verdict %q", verdicts[verdict], verdict)
		}
	}
}
