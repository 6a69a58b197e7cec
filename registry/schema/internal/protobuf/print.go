package protobuf

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

type (
	messageProto = descriptorpb.DescriptorProto
	fieldProto   = descriptorpb.FieldDescriptorProto
)

const fieldNumberMax = 1<<29 - 1

// A printer lays a file out as Confluent does: blocks of one kind of declaration, with a blank line between them.
type printer struct {
	out    bytes.Buffer
	schema *Schema
	names  linker.Resolver
	// packages holds the names of the packages in sight, and all their prefixes.
	packages   map[protoreflect.FullName]bool
	normalized bool
	depth      int
	// gap is set if a blank line is due before the next one.
	gap bool
}

// Text returns the text that a registry stores.
func (s *Schema) Text(normalized bool) string {
	p := &printer{schema: s, names: linker.ResolverFromFile(s.file), normalized: normalized, packages: map[protoreflect.FullName]bool{}}
	p.notePackages(s.file, map[string]bool{})
	file := s.proto
	if file.GetSyntax() == "editions" {
		p.line("edition = %q;", strings.TrimPrefix(file.GetEdition().String(), "EDITION_"))
	} else {
		p.line("syntax = %q;", cmp.Or(file.GetSyntax(), "proto2"))
	}
	if file.GetPackage() != "" {
		p.line("package %s;", file.GetPackage())
	}
	p.gap = true
	p.imports()
	p.gap = true
	p.optionLines(file.Options)
	p.gap = true
	top := p.scopeOf(s.file.Package(), file.MessageType, file.Extension)
	p.declarations(top, file.EnumType, file.Extension)
	for _, service := range file.Service {
		p.gap = true
		p.service(top.name, service)
	}
	return p.out.String()
}

func (p *printer) notePackages(file protoreflect.FileDescriptor, seen map[string]bool) {
	seen[file.Path()] = true
	for name := file.Package(); name != ""; name = name.Parent() {
		p.packages[name] = true
	}
	for i := range file.Imports().Len() {
		if imported := file.Imports().Get(i); !seen[imported.Path()] {
			p.notePackages(imported, seen)
		}
	}
}

func (p *printer) line(format string, args ...any) {
	if p.gap {
		p.out.WriteByte('\n')
	}
	p.gap = false
	p.out.WriteString(strings.Repeat("  ", p.depth))
	fmt.Fprintf(&p.out, format+"\n", args...)
}

// block writes braces around what body writes, on one line if that is nothing.
func (p *printer) block(head string, body func(next func())) {
	p.line("%s {", head)
	start := p.out.Len()
	p.depth++
	body(func() { p.gap = p.out.Len() > start })
	p.depth--
	p.gap = false
	if p.out.Len() > start {
		p.line("}")
		return
	}
	p.out.Truncate(start - 1)
	p.out.WriteString("}\n")
}

func (p *printer) imports() {
	var lines []string
	file := p.schema.proto
	for i, path := range file.Dependency {
		if slices.Contains(file.PublicDependency, int32(i)) {
			lines = append(lines, "public "+quote(path))
		} else if path != metaFile || !p.schema.impliedMeta {
			lines = append(lines, quote(path))
		}
	}
	if p.normalized {
		slices.Sort(lines)
	}
	for _, line := range lines {
		p.line("import %s;", line)
	}
}

// A scope is a file's or a message's own messages.
type scope struct {
	name     protoreflect.FullName
	messages []*messageProto
	// implied are the entries of maps and the bodies of groups, which their fields declare, by their full names.
	implied map[string]*messageProto
	// passed counts the messages whose place in the text is behind.
	passed int
}

func (p *printer) scopeOf(name protoreflect.FullName, messages []*messageProto, fields []*fieldProto) *scope {
	s, groups := &scope{name: name, messages: messages, implied: map[string]*messageProto{}}, map[string]bool{}
	for _, f := range fields {
		if f.GetType() == descriptorpb.FieldDescriptorProto_TYPE_GROUP {
			groups[f.GetTypeName()] = true
		}
	}
	for _, m := range messages {
		if full := s.fullName(m); groups[full] || m.GetOptions().GetMapEntry() {
			s.implied[full] = m
		}
	}
	return s
}

func (s *scope) fullName(m *messageProto) string {
	return "." + string(s.name.Append(protoreflect.Name(m.GetName())))
}

// advance writes the messages up to the next implied one, and passes that, so that each keeps its index.
func (p *printer) advance(s *scope) {
	for s.passed < len(s.messages) {
		m := s.messages[s.passed]
		if s.passed++; s.implied[s.fullName(m)] != nil {
			return
		}
		p.block("message "+m.GetName(), p.body(s.name, m))
	}
}

func (p *printer) declarations(s *scope, enums []*descriptorpb.EnumDescriptorProto, extensions []*fieldProto) {
	groups := slices.ContainsFunc(extensions, func(f *fieldProto) bool { return s.implied[f.GetTypeName()] != nil })
	if groups {
		p.extensions(s, extensions)
	}
	for s.passed < len(s.messages) {
		p.advance(s)
	}
	for _, enum := range enums {
		p.enum(enum)
	}
	if !groups {
		p.extensions(s, extensions)
	}
}

func (p *printer) extensions(s *scope, extensions []*fieldProto) {
	for _, f := range extensions {
		p.makeWay(s, f)
		p.block("extend "+p.typeName(s.name, f.GetExtendee()), func(func()) { p.field(s, f, false) })
	}
}

func (p *printer) makeWay(s *scope, fields ...*fieldProto) {
	for _, f := range fields {
		if s.implied[f.GetTypeName()] != nil {
			p.advance(s)
		}
	}
}

func (p *printer) body(parent protoreflect.FullName, m *messageProto) func(func()) {
	return func(next func()) {
		s := p.scopeOf(parent.Append(protoreflect.Name(m.GetName())), m.NestedType, slices.Concat(m.Field, m.Extension))
		for _, r := range m.ReservedRange {
			p.line("reserved %s;", span(r.GetStart(), r.GetEnd()-1, fieldNumberMax))
		}
		p.reservedNames(m.ReservedName)
		next()
		p.optionLines(m.Options)
		next()
		fields, oneofs := slices.Clone(m.Field), make([][]*fieldProto, len(m.OneofDecl))
		if p.normalized {
			slices.SortFunc(fields, func(a, b *fieldProto) int { return cmp.Compare(a.GetNumber(), b.GetNumber()) })
		}
		for _, f := range fields {
			if i := int(f.GetOneofIndex()); f.OneofIndex != nil && !f.GetProto3Optional() && i >= 0 && i < len(oneofs) {
				oneofs[i] = append(oneofs[i], f)
			} else {
				p.makeWay(s, f)
				p.field(s, f, false)
			}
		}
		next()
		for i, members := range oneofs {
			p.oneof(s, m.OneofDecl[i], members)
		}
		next()
		for _, r := range m.ExtensionRange {
			p.line("extensions %s%s;", span(r.GetStart(), r.GetEnd()-1, fieldNumberMax), brackets(p.options(r.Options)))
		}
		next()
		p.declarations(s, m.EnumType, m.Extension)
	}
}

func (p *printer) oneof(s *scope, oneof *descriptorpb.OneofDescriptorProto, members []*fieldProto) {
	if len(members) == 0 { // It stands for a field that is optional in proto3.
		return
	}
	p.makeWay(s, members...)
	p.block("oneof "+oneof.GetName(), func(func()) {
		p.optionLines(oneof.Options)
		for _, f := range members {
			p.field(s, f, true)
		}
	})
}

func (p *printer) field(s *scope, f *fieldProto, inOneof bool) {
	label := strings.ToLower(strings.TrimPrefix(f.GetLabel().String(), "LABEL_")) + " "
	if inOneof || label == "optional " && p.schema.file.Syntax() != protoreflect.Proto2 && !f.GetProto3Optional() {
		label = ""
	}
	var options []string
	if f.DefaultValue != nil {
		options = append(options, "default = "+defaultOf(f))
	}
	if f.JsonName != nil && f.Extendee == nil && f.GetJsonName() != usualJSONName(f.GetName()) {
		options = append(options, "json_name = "+quote(f.GetJsonName()))
	}
	tail := fmt.Sprintf(" = %d%s", f.GetNumber(), brackets(append(options, p.options(f.Options)...)))
	switch implied := s.implied[f.GetTypeName()]; {
	case implied == nil:
		p.line("%s%s %s%s;", label, p.typeOf(s.name, f), f.GetName(), tail)
	case implied.GetOptions().GetMapEntry() && len(implied.Field) == 2:
		p.line("map<%s, %s> %s%s;", p.typeOf(s.name, implied.Field[0]), p.typeOf(s.name, implied.Field[1]), f.GetName(), tail)
	default:
		p.block(label+"group "+implied.GetName()+tail, p.body(s.name, implied))
	}
}

func (p *printer) typeOf(in protoreflect.FullName, f *fieldProto) string {
	if f.GetTypeName() != "" {
		return p.typeName(in, f.GetTypeName())
	}
	return protoreflect.Kind(f.GetType()).String()
}

// typeName spells a type as people do: as briefly as its scope allows in the file's own package, and with its package otherwise.
func (p *printer) typeName(in protoreflect.FullName, absolute string) string {
	full := strings.TrimPrefix(absolute, ".")
	target, err := p.names.FindDescriptorByName(protoreflect.FullName(full))
	if p.normalized || err != nil {
		return absolute
	}
	parts := strings.Split(full, ".")
	from := 0
	if target.ParentFile().Package() == p.schema.file.Package() {
		from = len(parts) - 1
	}
	for ; from >= 0; from-- {
		if !isKeyword(parts[from]) && string(p.lookUp(in, parts[from])) == strings.Join(parts[:from+1], ".") {
			return strings.Join(parts[from:], ".")
		}
	}
	return absolute
}

// lookUp returns the innermost type or package of a name.
func (p *printer) lookUp(in protoreflect.FullName, name string) protoreflect.FullName {
	for ; ; in = in.Parent() {
		candidate := in.Append(protoreflect.Name(name))
		switch found, _ := p.names.FindDescriptorByName(candidate); found.(type) {
		case protoreflect.MessageDescriptor, protoreflect.EnumDescriptor, protoreflect.ServiceDescriptor, protoreflect.MethodDescriptor:
			return candidate
		}
		if p.packages[candidate] || in == "" {
			return candidate
		}
	}
}

func isKeyword(name string) bool {
	const keywords = " double float int32 int64 uint32 uint64 sint32 sint64 fixed32 fixed64 sfixed32 sfixed64 bool string bytes " +
		"message enum oneof option optional required repeated reserved extensions extend group map stream "
	return strings.Contains(keywords, " "+name+" ")
}

func (p *printer) enum(enum *descriptorpb.EnumDescriptorProto) {
	p.block("enum "+enum.GetName(), func(func()) {
		for _, r := range enum.ReservedRange {
			p.line("reserved %s;", span(r.GetStart(), r.GetEnd(), math.MaxInt32))
		}
		p.reservedNames(enum.ReservedName)
		p.optionLines(enum.Options)
		values := slices.Clone(enum.Value)
		if p.normalized && len(values) > 0 { // The first is the default, and stays.
			slices.SortStableFunc(values[1:], func(a, b *descriptorpb.EnumValueDescriptorProto) int {
				return cmp.Compare(a.GetNumber(), b.GetNumber())
			})
		}
		for _, value := range values {
			p.line("%s = %d%s;", value.GetName(), value.GetNumber(), brackets(p.options(value.Options)))
		}
	})
}

func (p *printer) reservedNames(names []string) {
	for _, name := range names {
		if p.schema.file.Syntax() != protoreflect.Editions || !protoreflect.Name(name).IsValid() {
			name = quote(name)
		}
		p.line("reserved %s;", name)
	}
}

func (p *printer) service(in protoreflect.FullName, service *descriptorpb.ServiceDescriptorProto) {
	in = in.Append(protoreflect.Name(service.GetName()))
	stream := map[bool]string{true: "stream "}
	p.block("service "+service.GetName(), func(next func()) {
		p.optionLines(service.Options)
		next()
		for _, m := range service.Method {
			head := fmt.Sprintf("rpc %s (%s%s) returns (%s%s)", m.GetName(),
				stream[m.GetClientStreaming()], p.typeName(in, m.GetInputType()), stream[m.GetServerStreaming()], p.typeName(in, m.GetOutputType()))
			if len(p.options(m.Options)) == 0 {
				p.line("%s;", head)
			} else {
				p.block(head, func(func()) { p.optionLines(m.Options) })
			}
		}
	})
}

func span(first, last, most int32) string {
	switch last {
	case first:
		return fmt.Sprint(first)
	case most:
		return fmt.Sprint(first, " to max")
	}
	return fmt.Sprint(first, " to ", last)
}

func usualJSONName(name string) string {
	words := strings.Split(name, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}
