// Package schema is what the registry, the command line and the console know of Avro, Protobuf and JSON Schema.
//
// # Invariants
//
//   - Nothing here reads a disk or a network: a schema's references come from its caller.
//   - The work on any text or record is bounded, as are the references that are followed.
//   - A Schema never changes, and is safe for concurrent use.
package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sazava/registry/schema/internal/avro"
	"sazava/registry/schema/internal/jsonschema"
	"sazava/registry/schema/internal/protobuf"
)

// A Type is a format, by its name in the registry's API.
type Type string

// The formats.
const (
	Avro     Type = "AVRO"
	Protobuf Type = "PROTOBUF"
	JSON     Type = "JSON"
)

const (
	// BytesMax bounds a text. With its references, it may have four times as much.
	BytesMax = 1_000_000
	// referencesMax bounds the versions that one schema refers to, directly or not.
	referencesMax = 1000
	nameBytesMax  = 500
)

// A Reference gives a version of a subject the name by which a text knows it.
type Reference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

// A Source is a schema as a registry holds it.
type Source struct {
	Type       Type
	Text       string
	References []Reference
	// Subject is the one whose context its references are in, unless they name another.
	Subject string
}

// A Finder returns the version that a reference names. Its subject has been given its context.
type Finder func(Reference) (Source, error)

// A Schema has exactly one of its fields set.
type Schema struct {
	avro     *avro.Schema
	protobuf *protobuf.Schema
	json     *jsonschema.Schema
}

// Parse reads a schema that is stored, and so forgives what older registries let through.
func Parse(source Source, find Finder) (Schema, error) {
	c, err := gather(source, find)
	if err != nil {
		return Schema{}, err
	}
	return c.parse(source.Text, false)
}

// Reprint checks a new schema, and returns it with the text to store. That text is sure to parse.
func Reprint(source Source, find Finder, normalized bool) (Schema, string, error) {
	c, err := gather(source, find)
	if err != nil {
		return Schema{}, "", err
	}
	s, err := c.parse(source.Text, true)
	if err != nil {
		return s, "", err
	}
	text := s.Text(normalized)
	if len(text) > BytesMax {
		return s, "", ErrTooLarge
	} else if text != source.Text && source.Type != JSON {
		s, err = c.parse(text, true)
	}
	return s, text, err
}

// ErrTooLarge is the error of a text beyond BytesMax.
var ErrTooLarge = fmt.Errorf("a schema may have %d bytes, and %d with all that it refers to", BytesMax, 4*BytesMax)

// A closure is the texts that a schema refers to.
type closure struct {
	kind Type
	find Finder
	// ordered has each after those that it refers to.
	ordered []string
	byName  map[string]string
	// texts holds "" for a version whose own references are still being followed.
	texts map[Reference]string
	bytes int
}

func gather(source Source, find Finder) (*closure, error) {
	if len(source.Text) > BytesMax {
		return nil, ErrTooLarge
	}
	c := &closure{kind: source.Type, find: find, byName: map[string]string{}, texts: map[Reference]string{}, bytes: len(source.Text)}
	return c, c.follow(source)
}

func (c *closure) follow(source Source) error {
	for _, reference := range source.References {
		if len(reference.Name) > nameBytesMax {
			return fmt.Errorf("a reference's name may have %d bytes", nameBytesMax)
		}
		version := Reference{Subject: Beside(source.Subject, reference.Subject), Version: reference.Version}
		text, seen := c.texts[version]
		if seen && text == "" {
			return fmt.Errorf("the references form a cycle through version %d of %q", version.Version, version.Subject)
		} else if !seen {
			if err := c.add(version); err != nil {
				return err
			}
		}
		if c.bytes += len(reference.Name); c.bytes > 4*BytesMax {
			return ErrTooLarge
		}
	}
	// A schema's own references come last, and so win a name.
	for _, reference := range source.References {
		c.byName[reference.Name] = c.texts[Reference{Subject: Beside(source.Subject, reference.Subject), Version: reference.Version}]
	}
	if len(c.byName) > referencesMax {
		return errTooMany
	}
	return nil
}

var errTooMany = fmt.Errorf("a schema may refer to %d others, directly or not", referencesMax)

func (c *closure) add(version Reference) error {
	if c.texts[version] = ""; len(c.texts) > referencesMax {
		return errTooMany
	}
	target, err := c.find(version)
	if err != nil {
		return err
	} else if target.Type != c.kind {
		return fmt.Errorf("version %d of %q is %s, not %s", version.Version, version.Subject, target.Type, c.kind)
	}
	target.Subject, c.bytes = version.Subject, c.bytes+len(target.Text)
	if err := c.follow(target); err != nil {
		return err
	}
	c.texts[version], c.ordered = target.Text, append(c.ordered, target.Text)
	return nil
}

func (c *closure) parse(text string, strict bool) (s Schema, err error) {
	if text = strings.TrimPrefix(text, "\ufeff"); strings.TrimSpace(text) == "" {
		return s, errors.New("the schema is empty")
	}
	switch c.kind {
	case Avro:
		s.avro, err = avro.Parse(text, c.ordered, strict)
	case Protobuf:
		s.protobuf, err = protobuf.Parse(text, c.byName)
	case JSON:
		s.json, err = jsonschema.Parse(text, c.byName, strict)
	default:
		err = fmt.Errorf("the type %.40q is not AVRO, PROTOBUF or JSON", c.kind)
	}
	return s, err
}

// Type returns the schema's format.
func (s Schema) Type() Type {
	switch {
	case s.avro != nil:
		return Avro
	case s.protobuf != nil:
		return Protobuf
	}
	return JSON
}

// Text returns the text that a registry stores.
func (s Schema) Text(normalized bool) string {
	switch s.Type() {
	case Avro:
		return s.avro.Text(normalized)
	case Protobuf:
		return s.protobuf.Text(normalized)
	}
	return s.json.Text(normalized)
}

// HasFormat reports whether schemas of a type have another form of that name.
func (t Type) HasFormat(format string) bool {
	return t == Avro && format == "resolved" || t == Protobuf && format == "serialized"
}

// Formatted returns the other form: Avro with its references' types written in, or Protobuf's descriptor in base64.
func (s Schema) Formatted() string {
	if s.avro != nil {
		return s.avro.Resolved()
	}
	return s.protobuf.Serialized()
}

// IsSerialized reports whether a source is a Protobuf descriptor, which is never stored as it is.
func (s Source) IsSerialized() bool { return s.Type == Protobuf && protobuf.IsSerialized(s.Text) }

// Reads returns why s cannot read all that was written with another schema. Only JSON Schema can be lenient.
func (s Schema) Reads(writer Schema, lenient bool) []string {
	switch {
	case s.Type() != writer.Type():
		return []string{fmt.Sprintf("SCHEMA_TYPE_CHANGED: the reader is %s, and the writer %s", s.Type(), writer.Type())}
	case s.avro != nil:
		return s.avro.Reads(writer.avro)
	case s.protobuf != nil:
		return s.protobuf.Reads(writer.protobuf)
	}
	return s.json.Reads(writer.json, lenient)
}

// Sorted returns references in the order that normalization gives them.
func Sorted(references []Reference) []Reference {
	return slices.SortedFunc(slices.Values(references), func(a, b Reference) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Name, b.Name))
	})
}
