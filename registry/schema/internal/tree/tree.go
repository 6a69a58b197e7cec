// Package tree reads JSON into values that keep the order of their keys, and prints it as Java's Jackson does.
//
// # Invariants
//
//   - No value is nested deeper than DepthMax, so walking one recursively is safe.
//   - A repeated key keeps its first place and its last value.
package tree

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	// DepthMax bounds the nesting of objects and arrays.
	DepthMax = 256
	// valuesMax bounds a schema's memory. A real one of the greatest size has fewer.
	valuesMax = 100_000
)

// A Kind is one of JSON's types.
type Kind int8

// The kinds. Absent is that of a nil Value.
const (
	Absent Kind = iota
	Null
	Bool
	Number
	String
	Array
	Object
)

// A Value is one piece of JSON.
type Value struct {
	Kind Kind
	// Text is a string's content, or any other scalar as it was written.
	Text  string
	Items []*Value
	Keys  []string
	byKey map[string]*Value
}

// Is reports whether v is there, and of that kind.
func (v *Value) Is(kind Kind) bool { return v != nil && v.Kind == kind }

// Get returns an object's member, or nil.
func (v *Value) Get(key string) *Value {
	if v == nil {
		return nil
	}
	return v.byKey[key]
}

// TextAt returns a member that is a string.
func (v *Value) TextAt(key string) (string, bool) {
	if member := v.Get(key); member.Is(String) {
		return member.Text, true
	}
	return "", false
}

// IsInteger reports whether v is a number with neither a fraction nor an exponent.
func (v *Value) IsInteger() bool { return v.Is(Number) && !strings.ContainsAny(v.Text, ".eEIN") }

// Parse reads a schema's text, which is exactly one value.
func Parse(text string) (*Value, error) { return parse(text, valuesMax) }

// ParseRecord is Parse with no limit on the number of values.
func ParseRecord(text []byte) (*Value, error) { return parse(string(text), len(text)) }

type reader struct {
	*json.Decoder
	valuesLeft int
}

func parse(text string, values int) (*Value, error) {
	if !json.Valid([]byte(text)) {
		return nil, explain(text)
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return read(&reader{decoder, values}, 0)
}

var errTooDeep = fmt.Errorf("it is nested deeper than %d levels", DepthMax)

func explain(text string) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && strings.HasSuffix(err.Error(), "max depth") {
		return errTooDeep
	} else if ok {
		return fmt.Errorf("it is not JSON: line %d: %w", 1+strings.Count(text[:syntax.Offset], "\n"), err)
	}
	return err
}

func read(decoder *reader, depth int) (*Value, error) {
	if decoder.valuesLeft--; decoder.valuesLeft < 0 {
		return nil, fmt.Errorf("it has more than %d values", valuesMax)
	}
	token, err := decoder.Token()
	switch token := token.(type) {
	case string:
		return &Value{Kind: String, Text: token}, nil
	case json.Number:
		return &Value{Kind: Number, Text: token.String()}, nil
	case bool:
		return &Value{Kind: Bool, Text: strconv.FormatBool(token)}, nil
	case json.Delim:
		if depth == DepthMax {
			return nil, errTooDeep
		}
		return readMembers(decoder, token == '{', depth)
	}
	return &Value{Kind: Null, Text: "null"}, err
}

func readMembers(decoder *reader, keyed bool, depth int) (*Value, error) {
	v := &Value{Kind: Array}
	if keyed {
		v.Kind, v.byKey = Object, map[string]*Value{}
	}
	for decoder.More() {
		var key string
		if keyed {
			token, err := decoder.Token()
			if err != nil {
				return nil, err
			}
			key, _ = token.(string)
		}
		member, err := read(decoder, depth+1)
		switch {
		case err != nil:
			return nil, err
		case !keyed:
			v.Items = append(v.Items, member)
			continue
		case v.byKey[key] == nil:
			v.Keys = append(v.Keys, key)
		}
		v.byKey[key] = member
	}
	_, err := decoder.Token()
	return v, err
}

// A Style says how a value is printed. The zero Style keeps keys and numbers as they were.
type Style struct {
	Sorted bool
	// Doubles spells a number with a fraction or an exponent as Java does a double.
	Doubles bool
}

// Print returns v with no white space.
func (s Style) Print(v *Value) string {
	var out strings.Builder
	s.Write(&out, v)
	return out.String()
}

// Write is Print into a builder.
func (s Style) Write(out *strings.Builder, v *Value) {
	switch {
	case v.Kind == String:
		Quote(out, v.Text)
	case v.Kind == Array:
		out.WriteByte('[')
		for i, item := range v.Items {
			Separate(out, i)
			s.Write(out, item)
		}
		out.WriteByte(']')
	case v.Kind == Object:
		out.WriteByte('{')
		for i, key := range s.Order(v) {
			Separate(out, i)
			Quote(out, key)
			out.WriteByte(':')
			s.Write(out, v.byKey[key])
		}
		out.WriteByte('}')
	case v.Text == "-0":
		out.WriteByte('0')
	case v.Kind == Number && s.Doubles && !v.IsInteger():
		number, _ := strconv.ParseFloat(v.Text, 64) // Out of range, it is infinite, as in Java.
		out.WriteString(javaDouble(number))
	default:
		out.WriteString(v.Text)
	}
}

// Order returns an object's keys in the order in which they are printed.
func (s Style) Order(v *Value) []string {
	if s.Sorted {
		return slices.Sorted(maps.Keys(v.byKey))
	}
	return v.Keys
}

// Separate writes the comma that comes before all members but the first.
func Separate(out io.ByteWriter, index int) {
	if index > 0 {
		_ = out.WriteByte(',') // It writes to memory.
	}
}

// Quote writes a string, and escapes only what JSON forbids.
func Quote(out *strings.Builder, text string) {
	out.WriteByte('"')
	for _, c := range []byte(text) {
		if short := strings.IndexByte("\"\\\b\t\n\f\r", c); short >= 0 {
			out.WriteByte('\\')
			out.WriteByte(`"\btnfr`[short])
		} else if c < ' ' {
			fmt.Fprintf(out, `\u%04X`, c)
		} else {
			out.WriteByte(c)
		}
	}
	out.WriteByte('"')
}

// javaDouble is Double.toString, with Jackson's quotes around what JSON has no number for.
func javaDouble(number float64) string {
	mantissa, exponent, finite := strings.Cut(strconv.FormatFloat(number, 'e', -1, 64), "e")
	if !finite {
		return `"` + strings.NewReplacer("+", "", "Inf", "Infinity").Replace(mantissa) + `"`
	}
	power, _ := strconv.Atoi(exponent)
	suffix := "E" + strconv.Itoa(power)
	if power >= -3 && power < 7 {
		mantissa, suffix = strconv.FormatFloat(number, 'f', -1, 64), ""
	}
	if !strings.Contains(mantissa, ".") {
		mantissa += ".0"
	}
	return mantissa + suffix
}

// Double returns a number that is printed as a double, even if it is whole or not finite.
func Double(number float64) *Value {
	return &Value{Kind: Number, Text: strconv.FormatFloat(number, 'e', -1, 64)}
}
