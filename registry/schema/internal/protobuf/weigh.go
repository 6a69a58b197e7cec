package protobuf

import (
	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"sazava/registry/schema/internal/budget"
)

// A scale weighs a record before the library builds it. A message of two bytes is shown with all its fields' names.
// Bytes that do not fit are left to the library, which can say why.
type scale struct {
	budget.Budget
	types linker.Resolver
	// longest is the length of each enum's longest name.
	longest map[protoreflect.EnumDescriptor]int
}

func (m Message) weigh(payload []byte) error {
	s := scale{budget.For(len(payload)), m.types, map[protoreflect.EnumDescriptor]int{}}
	s.message(m.descriptor, payload, 0)
	return s.Err()
}

func (s *scale) message(m message, unread []byte, depth int) {
	if !s.Spend(budget.Object, depth) {
		return
	}
	for i := range m.Fields().Len() {
		f := m.Fields().Get(i)
		if s.Spend(len(f.Name())+8, depth); !f.HasPresence() {
			s.Spend(s.enumName(f), depth)
		} else if m.IsMapEntry() && f.Message() != nil { // An entry with no value has an empty one.
			s.message(f.Message(), nil, depth+1)
		}
	}
	var last [3][]byte
	for len(unread) > 0 && s.Spend(budget.Value, depth) {
		number, kind, size := protowire.ConsumeField(unread)
		if size < 0 {
			return
		}
		_, _, tag := protowire.ConsumeTag(unread)
		content := unread[tag:size]
		if unread = unread[size:]; kind == protowire.BytesType {
			if content, _ = protowire.ConsumeBytes(content); int(number) < len(last) {
				last[number] = content
			}
		}
		s.field(m, number, content, depth)
	}
	if m.FullName() == "google.protobuf.Any" {
		if held, err := s.types.FindMessageByURL(string(last[1])); err == nil && s.Spend(len(last[2]), depth) {
			s.message(held.Descriptor(), last[2], depth+1)
		}
	}
}

func (s *scale) field(m message, number protowire.Number, content []byte, depth int) {
	f := m.Fields().ByNumber(number)
	if f == nil && m.ExtensionRanges().Has(number) {
		if extension, err := s.types.FindExtensionByNumber(m.FullName(), number); err == nil {
			f = extension.TypeDescriptor()
			s.Spend(len(f.FullName()), depth)
		}
	}
	if f != nil && f.Message() != nil {
		s.message(f.Message(), content, depth+1)
	} else if f != nil {
		s.Spend(len(content)*s.enumName(f), depth)
	}
}

func (s *scale) enumName(f protoreflect.FieldDescriptor) int {
	e := f.Enum()
	if e != nil && s.longest[e] == 0 {
		for i := range e.Values().Len() {
			s.longest[e] = max(s.longest[e], len(e.Values().Get(i).Name()))
		}
	}
	return s.longest[e]
}
