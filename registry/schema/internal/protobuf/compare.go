package protobuf

import (
	"fmt"
	"iter"

	"google.golang.org/protobuf/reflect/protoreflect"

	"sazava/registry/schema/internal/faults"
)

type (
	message = protoreflect.MessageDescriptor
	field   = protoreflect.FieldDescriptor
)

// each walks one of protoreflect's lists.
func each[T any](list interface {
	Len() int
	Get(int) T
}) iter.Seq[T] {
	return func(yield func(T) bool) {
		for i := 0; i < list.Len() && yield(list.Get(i)); i++ {
		}
	}
}

type comparison struct{ faults.Walk[message] }

// Reads returns why s cannot read all that was written with another schema.
func (s *Schema) Reads(writer *Schema) []string {
	if s.file.Package() != writer.file.Package() {
		return []string{fmt.Sprintf("PACKAGE_CHANGED: the reader's package is %q, and the writer's %q. Keep the package", s.file.Package(), writer.file.Package())}
	}
	var c comparison
	return c.Verdict(c.messages(s.file.Messages(), writer.file.Messages()))
}

func (c *comparison) messages(readers, writers protoreflect.MessageDescriptors) (found faults.List) {
	byName := map[protoreflect.Name]message{}
	for reader := range each(readers) {
		byName[reader.Name()] = reader
	}
	for writer := range each(writers) {
		switch reader := byName[writer.Name()]; {
		case writer.IsMapEntry():
		case reader == nil:
			found.Add(fmt.Sprintf("MESSAGE_REMOVED: the reader lacks the message %s. Keep it, even if it is no longer used", writer.FullName()))
		default:
			found.Add(c.message(reader, writer)...)
			found.Add(c.messages(reader.Messages(), writer.Messages())...)
		}
	}
	return found
}

func byNumber(m message) map[protoreflect.FieldNumber]field {
	fields := map[protoreflect.FieldNumber]field{}
	for f := range each(m.Fields()) {
		fields[f.Number()] = f
	}
	return fields
}

func place(f field) string { return fmt.Sprintf("%s (number %d)", f.FullName(), f.Number()) }

func oneofOf(f field) protoreflect.Name {
	if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		return oneof.Name()
	}
	return ""
}

func (c *comparison) message(reader, writer message) faults.List {
	return c.Visit(reader, writer, func() (found faults.List) {
		read, written := byNumber(reader), byNumber(writer)
		// joined holds, for each of the reader's oneofs, the writer's side of its first field that the writer has.
		joined, oneofs := map[protoreflect.Name]field{}, map[protoreflect.Name]bool{}
		for r := range each(reader.Fields()) {
			w, oneof := written[r.Number()], oneofOf(r)
			oneofs[oneof] = oneof != ""
			if r.Cardinality() == protoreflect.Required && (w == nil || w.Cardinality() != protoreflect.Required) {
				found.Add("REQUIRED_FIELD_ADDED: the reader requires " + place(r) + ", and the writer does not. Make it optional")
			}
			if w == nil {
				continue
			}
			found.Add(c.field(r, w)...)
			if first := joined[oneof]; oneof != "" && first == nil {
				joined[oneof] = w
			} else if oneof != "" && (oneofOf(w) == "" || oneofOf(w) != oneofOf(first)) {
				found.Add(fmt.Sprintf("MULTIPLE_FIELDS_MOVED_TO_ONEOF: the writer may set both %s and %s, which the reader has in the oneof %s. Give them new numbers", place(first), place(w), oneof))
			}
		}
		for w := range each(writer.Fields()) {
			if r := read[w.Number()]; r == nil && w.Cardinality() == protoreflect.Required {
				found.Add("REQUIRED_FIELD_REMOVED: the writer requires " + place(w) + ", which the reader lacks. Keep it")
			} else if oneofs[oneofOf(w)] && (r == nil || oneofOf(r) != oneofOf(w)) {
				found.Add(fmt.Sprintf("ONEOF_FIELD_REMOVED: the reader's oneof %s lacks %s. Keep it there", oneofOf(w), place(w)))
			}
		}
		return found
	})
}

func (c *comparison) field(reader, writer field) faults.List {
	changed := func(kind string) faults.List {
		return faults.List{fmt.Sprintf("%s: %s is %s for the reader, and %s for the writer. Keep the type, or use a new number", kind, place(reader), typeOf(reader), typeOf(writer))}
	}
	r, w := reader.Message(), writer.Message()
	switch {
	case (r == nil) != (w == nil), r != nil && reader.Kind() != writer.Kind():
		return changed("FIELD_KIND_CHANGED")
	case family(reader.Kind()) != family(writer.Kind()):
		return changed("FIELD_SCALAR_KIND_CHANGED")
	case r != nil && r.FullName() != w.FullName() && (!r.IsMapEntry() || !w.IsMapEntry()):
		return changed("FIELD_NAMED_TYPE_CHANGED")
	case r != nil:
		return c.message(r, w)
	case family(reader.Kind()) != protoreflect.BytesKind && hasLabel(reader) && hasLabel(writer) && reader.Cardinality() != writer.Cardinality():
		return changed("FIELD_NUMERIC_LABEL_CHANGED")
	}
	return nil
}

func hasLabel(f field) bool {
	return f.Cardinality() != protoreflect.Optional || f.HasOptionalKeyword()
}

// family is the same for the kinds that have one encoding.
func family(kind protoreflect.Kind) protoreflect.Kind {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.BoolKind, protoreflect.EnumKind:
		return protoreflect.Int64Kind
	case protoreflect.Sint32Kind:
		return protoreflect.Sint64Kind
	case protoreflect.StringKind:
		return protoreflect.BytesKind
	case protoreflect.Sfixed32Kind:
		return protoreflect.Fixed32Kind
	case protoreflect.Sfixed64Kind:
		return protoreflect.Fixed64Kind
	}
	return kind
}

func typeOf(f field) string {
	name := f.Kind().String()
	switch {
	case f.IsMap():
		return "a map"
	case f.Message() != nil:
		name = string(f.Message().FullName())
	}
	if hasLabel(f) {
		return f.Cardinality().String() + " " + name
	}
	return name
}
