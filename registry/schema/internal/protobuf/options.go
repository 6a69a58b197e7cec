package protobuf

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

func (p *printer) optionLines(options proto.Message) {
	for _, option := range p.options(options) {
		p.line("option %s;", option)
	}
}

func brackets(options []string) string {
	if len(options) == 0 {
		return ""
	}
	return " [" + strings.Join(options, ", ") + "]"
}

// options are in the order of their numbers, or if normalized of their names. The library's own text varies from build to build.
func (p *printer) options(options proto.Message) (assignments []string) {
	m := options.ProtoReflect()
	fields := setFields(m)
	if p.normalized {
		slices.SortFunc(fields, func(a, b protoreflect.FieldDescriptor) int { return cmp.Compare(a.FullName(), b.FullName()) })
	}
	for _, f := range fields {
		name := string(f.Name())
		if f.IsExtension() {
			name = "(" + string(f.FullName()) + ")"
			if first, _, _ := strings.Cut(string(f.FullName()), "."); string(p.lookUp(p.schema.file.Package(), first)) != first {
				name = "(." + name[1:]
			}
		}
		for _, value := range valuesOf(f, m.Get(f)) {
			assignments = append(assignments, name+" = "+value)
		}
	}
	return assignments
}

func setFields(m protoreflect.Message) (fields []protoreflect.FieldDescriptor) {
	for f := range m.Range {
		fields = append(fields, f)
	}
	slices.SortFunc(fields, func(a, b protoreflect.FieldDescriptor) int { return cmp.Compare(a.Number(), b.Number()) })
	return fields
}

func valuesOf(f protoreflect.FieldDescriptor, v protoreflect.Value) (values []string) {
	switch {
	case f.IsMap():
		for key, value := range v.Map().Range {
			values = append(values, fmt.Sprintf("{ key: %s, value: %s }", literal(f.MapKey(), key.Value()), literal(f.MapValue(), value)))
		}
		slices.Sort(values)
	case f.IsList():
		for i := range v.List().Len() {
			values = append(values, literal(f, v.List().Get(i)))
		}
	default:
		values = append(values, literal(f, v))
	}
	return values
}

func literal(f protoreflect.FieldDescriptor, v protoreflect.Value) string {
	switch f.Kind() {
	case protoreflect.StringKind:
		return quote(v.String())
	case protoreflect.BytesKind:
		return quote(string(v.Bytes()))
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return strings.ToLower(strings.TrimPrefix(v.String(), "+"))
	case protoreflect.EnumKind:
		if value := f.Enum().Values().ByNumber(v.Enum()); value != nil {
			return string(value.Name())
		}
	case protoreflect.MessageKind, protoreflect.GroupKind:
		var members []string
		for _, member := range setFields(v.Message()) {
			value := strings.Join(valuesOf(member, v.Message().Get(member)), ", ")
			if member.Cardinality() == protoreflect.Repeated {
				value = "[" + value + "]"
			}
			members = append(members, member.TextName()+": "+value)
		}
		return "{ " + strings.Join(members, ", ") + " }"
	}
	return v.String()
}

// quote can use Go's escapes, which are all Protobuf's too.
func quote(text string) string { return strconv.Quote(text) }

func defaultOf(f *fieldProto) string {
	text := f.GetDefaultValue()
	switch f.GetType() {
	case descriptorpb.FieldDescriptorProto_TYPE_STRING:
		return quote(text)
	case descriptorpb.FieldDescriptorProto_TYPE_BYTES: // A descriptor holds them escaped.
		if raw, err := strconv.Unquote(`"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`).Replace(text) + `"`); err == nil {
			return quote(raw)
		}
		return quote(text)
	case descriptorpb.FieldDescriptorProto_TYPE_FLOAT, descriptorpb.FieldDescriptorProto_TYPE_DOUBLE:
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			return strings.ToLower(strings.TrimPrefix(fmt.Sprint(number), "+"))
		}
	}
	if !protoreflect.Name("_" + strings.TrimPrefix(text, "-")).IsValid() {
		return quote(text)
	}
	return text
}
