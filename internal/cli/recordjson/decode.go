// Package recordjson writes the records of Kafka's internal topics as the JSON that Kafka's tools print.
//
// # Invariants
//
//   - Fields have the names and the order of Kafka 4.4's, and a tagged field at its default is left out.
//   - Tags that Kafka does not know, such as Sazava's own, are passed over.
//   - No bytes make it panic, or allocate much more than their own size.
package recordjson

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kbin"
)

// ErrUnknownType is the error for a key whose type the topic does not have.
var ErrUnknownType = errors.New("unknown record type")

// A Topic has the layouts of its records, by the number that each key starts with.
type Topic map[int16]layout

type layout struct {
	key, value reading
	// flexibleFrom is the first version of the value that has compact lengths and tags.
	flexibleFrom int16
}

// A Record has its key and value as JSON. The Value of a tombstone is empty.
type Record struct {
	Type, Version int16
	Key, Value    string
}

// Decode gives the Type of a record even with an error.
func (t Topic) Decode(key, value []byte) (Record, error) {
	keys := source{Reader: kbin.Reader{Src: key}}
	record := Record{Type: keys.Int16()}
	layout, known := t[record.Type]
	if keys.Ok() && !known {
		return record, ErrUnknownType
	}
	if keys.Ok() {
		record.Key = layout.key(&keys)
	}
	if !keys.Ok() {
		return record, errors.New("the key ends early")
	}
	if value == nil {
		return record, nil
	}
	values := source{Reader: kbin.Reader{Src: value}}
	record.Version = values.Int16()
	values.version, values.flexible = record.Version, record.Version >= layout.flexibleFrom
	if record.Value = layout.value(&values); !values.Ok() {
		return record, errors.New("the value ends early")
	}
	return record, nil
}

type source struct {
	kbin.Reader
	version  int16
	flexible bool
	// protocol is the protocolType of a classic group, which says what its members' bytes are.
	protocol string
}

// A reading takes one value from its source, and returns it as JSON.
type reading func(*source) string

type field struct {
	name     string
	read     reading
	from, to int16
	// tag is -1 for a field that is always there. One with a tag is left out if it reads as unset.
	tag   int64
	unset string
}

func named(name string, read reading) field {
	return field{name: name, read: read, to: math.MaxInt16, tag: -1}
}

func (f field) versions(from, to int16) field {
	f.from, f.to = from, to
	return f
}

func (f field) since(version int16) field { return f.versions(version, math.MaxInt16) }

func (f field) tagged(tag int64, unset string) field {
	f.tag, f.unset = tag, unset
	return f
}

func object(fields ...field) reading {
	return func(s *source) string {
		values := make([]string, len(fields))
		for i, f := range fields {
			if f.tag < 0 && f.from <= s.version && s.version <= f.to {
				values[i] = f.read(s)
			}
		}
		if s.flexible {
			readTags(s, fields, values)
		}
		var members []string
		for i, f := range fields {
			if values[i] != "" && values[i] != f.unset {
				members = append(members, `"`+f.name+`":`+values[i])
			}
		}
		return "{" + strings.Join(members, ",") + "}"
	}
}

func readTags(s *source, fields []field, values []string) {
	for count := s.Uvarint(); count > 0 && s.Ok(); count-- {
		tag := int64(s.Uvarint())
		inner := source{Reader: kbin.Reader{Src: s.Span(int(s.Uvarint()))}, version: s.version, flexible: true}
		for i, f := range fields {
			if f.tag == tag {
				values[i] = f.read(&inner)
			}
		}
		if !inner.Ok() {
			s.Span(-1) // This marks the whole as bad.
		}
	}
}

// nullable is an object after a byte that says whether it is there.
func nullable(read reading) reading {
	return func(s *source) string {
		if s.Int8() <= 0 {
			return "null"
		}
		return read(s)
	}
}

func array(element reading) reading {
	return func(s *source) string {
		count := s.ArrayLen
		if s.flexible {
			count = s.CompactArrayLen
		}
		n := count()
		if n < 0 {
			return "null"
		}
		var elements []string
		for ; n > 0 && s.Ok(); n-- {
			elements = append(elements, element(s))
		}
		return "[" + strings.Join(elements, ",") + "]"
	}
}

func i8(s *source) string  { return strconv.Itoa(int(s.Int8())) }
func i16(s *source) string { return strconv.Itoa(int(s.Int16())) }
func u16(s *source) string { return strconv.Itoa(int(s.Uint16())) }
func i32(s *source) string { return strconv.Itoa(int(s.Int32())) }
func i64(s *source) string { return strconv.FormatInt(s.Int64(), 10) }

func uuid(s *source) string { return `"` + base64.RawURLEncoding.EncodeToString(s.Span(16)) + `"` }

func (s *source) bytes() []byte {
	if s.flexible {
		return s.CompactNullableBytes()
	}
	return s.NullableBytes()
}

func binary(s *source) string { return inBase64(s.bytes()) }

func inBase64(data []byte) string {
	if data == nil {
		return "null"
	}
	return `"` + base64.StdEncoding.EncodeToString(data) + `"`
}

// text escapes what Jackson does, which is less than encoding/json.
func text(s *source) string {
	read := s.NullableString
	if s.flexible {
		read = s.CompactNullableString
	}
	value := read()
	if value == nil {
		return "null"
	}
	quoted := []byte{'"'}
	for _, r := range *value {
		switch short := strings.IndexRune("\"\\\b\t\n\f\r", r); {
		case short >= 0:
			quoted = append(quoted, '\\', `"\btnfr`[short])
		case r < ' ':
			quoted = fmt.Appendf(quoted, `\u%04X`, r)
		default:
			quoted = append(quoted, string(r)...)
		}
	}
	return string(append(quoted, '"'))
}
