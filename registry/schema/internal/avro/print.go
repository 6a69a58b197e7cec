package avro

import (
	"slices"
	"strconv"
	"strings"

	"sazava/registry/schema/internal/tree"
)

// A printer writes each named type in full where it first appears.
type printer struct {
	out   strings.Builder
	style tree.Style
	// expands reports whether a named type is due to be written in full.
	expands func(*node) bool
	// fullNames leaves namespaces out, undocumented docs and aliases, and bare all that does not shape the bytes.
	fullNames, undocumented, bare bool
}

func (p *printer) print(root *node, withImports bool) string {
	printed := map[*node]bool{}
	p.expands = func(n *node) bool {
		first := !printed[n]
		printed[n] = true
		return first && (withImports || !n.imported)
	}
	p.style.Doubles = true
	p.node(root, "")
	return p.out.String()
}

// Text returns the text that a registry stores.
func (s *Schema) Text(normalized bool) string {
	return (&printer{fullNames: normalized, style: tree.Style{Sorted: normalized}}).print(s.root, false)
}

// Resolved returns a text that needs no references.
func (s *Schema) Resolved() string { return new(printer).print(s.root, true) }

// definitionOf is equal for two definitions of a name that do not conflict.
func definitionOf(n *node) string {
	p := printer{fullNames: true, undocumented: true, style: tree.Style{Sorted: true, Doubles: true}, expands: func(*node) bool { return false }}
	p.definition(n, "")
	return p.out.String()
}

func (p *printer) key(key string) {
	p.out.WriteByte(',')
	tree.Quote(&p.out, key)
	p.out.WriteByte(':')
}

func (p *printer) text(key, value string) {
	p.key(key)
	tree.Quote(&p.out, value)
}

func (p *printer) list(key string, values []string) {
	p.key(key)
	p.out.WriteByte('[')
	for i, value := range values {
		tree.Separate(&p.out, i)
		tree.Quote(&p.out, value)
	}
	p.out.WriteByte(']')
}

func (p *printer) open(key, value string) {
	p.out.WriteString(`{"` + key + `":`)
	tree.Quote(&p.out, value)
}

func (p *printer) node(n *node, space string) {
	switch {
	case n.isNamed() && p.expands(n):
		p.definition(n, space)
	case n.isNamed():
		tree.Quote(&p.out, p.spell(n.name, space))
	case n.kind == union:
		p.out.WriteByte('[')
		for i, branch := range n.members {
			tree.Separate(&p.out, i)
			p.node(branch, space)
		}
		p.out.WriteByte(']')
	case len(n.members) == 0 && len(p.properties(n.source, typeKeys)) == 0:
		tree.Quote(&p.out, n.kind)
	default:
		p.open("type", n.kind)
		if len(n.members) > 0 {
			p.key(memberKey(n.kind))
			p.node(n.members[0], space)
		}
		p.writeProperties(n.source, typeKeys)
		p.out.WriteByte('}')
	}
}

func (p *printer) spell(n name, space string) string {
	isKind := isPrimitive(n.simple) || slices.Contains([]string{record, enum, fixed, array, mapOf, union}, n.simple)
	if n.space == space && !p.fullNames && !isKind {
		return n.simple
	}
	return n.String()
}

func (p *printer) definition(n *node, space string) {
	kind, _ := n.source.TextAt("type")
	p.open("type", kind)
	if p.fullNames && n.name.space != "" {
		p.text("name", n.label())
	} else if p.text("name", n.name.simple); n.name.space != space {
		p.text("namespace", n.name.space)
	}
	p.doc(n.source)
	reserved := typeKeys
	switch n.kind {
	case record:
		p.key("fields")
		p.out.WriteByte('[')
		for i, f := range n.fields {
			tree.Separate(&p.out, i)
			p.field(f, n.name.space)
		}
		p.out.WriteByte(']')
	case enum:
		p.list("symbols", n.symbols)
		if fallback, ok := n.source.TextAt("default"); ok {
			p.text("default", fallback)
		}
		reserved = enumKeys
	case fixed:
		p.key("size")
		p.out.WriteString(strconv.FormatInt(n.size, 10))
	}
	p.writeProperties(n.source, reserved)
	var aliases []string
	for _, alias := range n.aliases {
		aliases = append(aliases, p.spell(alias, n.name.space))
	}
	p.aliases(aliases)
	p.out.WriteByte('}')
}

func (p *printer) field(f *field, space string) {
	p.open("name", f.name)
	p.key("type")
	p.node(f.node, space)
	p.doc(f.source)
	if f.fallback != nil && !p.bare {
		p.key("default")
		p.style.Write(&p.out, f.fallback)
	}
	if f.order != "ascending" {
		p.text("order", f.order)
	}
	p.aliases(f.aliases)
	p.writeProperties(f.source, fieldKeys)
	p.out.WriteByte('}')
}

func (p *printer) doc(source *tree.Value) {
	if doc, ok := source.TextAt("doc"); ok && !p.undocumented {
		p.text("doc", doc)
	}
}

func (p *printer) aliases(aliases []string) {
	if p.style.Sorted {
		aliases = slices.Sorted(slices.Values(aliases))
	}
	if len(aliases) > 0 && !p.undocumented {
		p.list("aliases", aliases)
	}
}

// The keys that are no properties. One that means nothing for its type is dropped.
var (
	typeKeys  = []string{"type", "name", "namespace", "doc", "fields", "items", "values", "size", "symbols", "aliases"}
	enumKeys  = append([]string{"default"}, typeKeys...)
	fieldKeys = []string{"name", "type", "doc", "default", "order", "aliases"}
)

func (p *printer) properties(source *tree.Value, reserved []string) []string {
	if source == nil || p.bare {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.style.Order(source)), func(key string) bool { return slices.Contains(reserved, key) })
}

func (p *printer) writeProperties(source *tree.Value, reserved []string) {
	for _, key := range p.properties(source, reserved) {
		p.key(key)
		p.style.Write(&p.out, source.Get(key))
	}
}
