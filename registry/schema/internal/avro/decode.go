package avro

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	library "github.com/twmb/avro"

	"sazava/registry/schema/internal/tree"
)

// A longer decimal is shown as its bytes, since finding its digits takes quadratic time.
const decimalBytesMax, decimalScaleMax = 100, 200

// Decode returns JSON that Encode reads back. Unlike Avro's own, it has decimals as numbers, and a union's value bare where that is clear.
func (s *Schema) Decode(payload []byte) ([]byte, error) {
	compiled, err := s.bare()
	if err = cmp.Or(err, weighBytes(s.root, payload)); err != nil {
		return nil, err
	}
	var value any
	if rest, err := compiled.Decode(payload, &value, library.TaggedUnions()); err != nil {
		return nil, err
	} else if len(rest) > 0 {
		return nil, fmt.Errorf("%d bytes follow the record", len(rest))
	}
	var out strings.Builder
	show(&out, s.root, value)
	return []byte(out.String()), nil
}

func show(out *strings.Builder, n *node, value any) {
	switch value := value.(type) {
	case nil:
		out.WriteString("null")
	case string:
		tree.Quote(out, strings.ToValidUTF8(value, "\ufffd"))
	case []byte:
		showBytes(out, n, value)
	case float32:
		showFloat(out, float64(value), 32)
	case float64:
		showFloat(out, value, 64)
	case []any:
		out.WriteByte('[')
		for i, item := range value {
			tree.Separate(out, i)
			show(out, n.members[0], item)
		}
		out.WriteByte(']')
	case map[string]any:
		showObject(out, n, value)
	default:
		fmt.Fprint(out, value)
	}
}

func showObject(out *strings.Builder, n *node, object map[string]any) {
	var keys []string
	typeOf := func(key string) *node { return n.byName[key].node }
	for _, f := range n.fields {
		keys = append(keys, f.name)
	}
	switch n.kind {
	case mapOf:
		keys, typeOf = slices.Sorted(maps.Keys(object)), func(string) *node { return n.members[0] }
	case union:
		for _, branch := range n.members {
			if value, chosen := object[branch.label()]; chosen && isClear(n, branch, value) {
				show(out, branch, value)
				return
			} else if chosen {
				keys, typeOf = []string{branch.label()}, func(string) *node { return branch }
			}
		}
	}
	out.WriteByte('{')
	for i, key := range keys {
		tree.Separate(out, i)
		show(out, nil, key)
		out.WriteByte(':')
		show(out, typeOf(key), object[key])
	}
	out.WriteByte('}')
}

// isClear reports whether a bare value can be taken for neither another branch's, nor a tagged one.
func isClear(u, chosen *node, value any) bool {
	object, _ := value.(map[string]any)
	return !slices.ContainsFunc(u.members, func(branch *node) bool {
		_, full := object[branch.label()]
		_, simple := object[branch.name.simple]
		return full || simple || branch != chosen && looks(branch)&looks(chosen) != 0
	})
}

// looks has a bit for each kind of JSON that a type's values may be. A number that is not finite is a string.
func looks(n *node) int {
	const null, boolean, number, text, list, object = 1, 2, 4, 8, 16, 32
	if _, isDecimal := scaleOf(n); isDecimal {
		return number | text
	}
	switch n.kind {
	case "null":
		return null
	case "boolean":
		return boolean
	case "int", "long":
		return number
	case "float", "double":
		return number | text
	case array:
		return list
	case mapOf, record:
		return object
	}
	return text
}

func showFloat(out *strings.Builder, number float64, bits int) {
	if math.IsNaN(number) || math.IsInf(number, 0) {
		tree.Style{Doubles: true}.Write(out, tree.Double(number))
	} else if size := math.Abs(number); size >= 1e-6 && size < 1e21 {
		out.WriteString(strconv.FormatFloat(number, 'f', -1, bits))
	} else {
		out.WriteString(strconv.FormatFloat(number, 'g', -1, bits))
	}
}

func scaleOf(n *node) (scale int, isDecimal bool) {
	logical, _ := n.source.TextAt("logicalType")
	if logical != "decimal" || n.kind != "bytes" && n.kind != fixed || !n.source.Get("precision").IsInteger() {
		return 0, false
	} else if given := n.source.Get("scale"); given != nil {
		scale, err := strconv.Atoi(given.Text)
		return scale, err == nil && scale >= 0 && scale <= decimalScaleMax
	}
	return 0, true
}

// showBytes writes each byte as the character of that number, as Avro does.
func showBytes(out *strings.Builder, n *node, value []byte) {
	if scale, isDecimal := scaleOf(n); isDecimal && len(value) <= decimalBytesMax {
		out.WriteString(library.RatFromBytes(value, scale).FloatString(scale))
		return
	}
	characters := make([]rune, len(value))
	for i, b := range value {
		characters[i] = rune(b)
	}
	tree.Quote(out, string(characters))
}
