// Package avro reads, prints and compares Avro schemas, and encodes their records.
//
// # Invariants
//
//   - What is accepted, the printed text and each verdict are those of Apache Avro's Java library.
//   - A Schema never changes, and all work on it is bounded.
package avro

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"sazava/registry/schema/internal/tree"
)

const (
	// stepsMax bounds the checks of one schema's defaults.
	stepsMax = 1_000_000
	// nameBytesMax bounds a full name, whose namespace each name within it repeats.
	nameBytesMax = 500
)

// The kinds that are not primitive. An error is a record that is printed differently.
const (
	record, enum, fixed = "record", "enum", "fixed"
	array, mapOf, union = "array", "map", "union"
)

func isPrimitive(kind string) bool {
	return slices.Contains([]string{"null", "boolean", "int", "long", "float", "double", "bytes", "string"}, kind)
}

// A name is that of a record, an enum or a fixed.
type name struct{ space, simple string }

func nameOf(text, space string) name {
	if dot := strings.LastIndexByte(text, '.'); dot >= 0 {
		return name{text[:dot], text[dot+1:]}
	}
	return name{space, text}
}

func (n name) String() string {
	if n.space == "" {
		return n.simple
	}
	return n.space + "." + n.simple
}

// A node is one type. All uses of a named type share its node.
type node struct {
	kind string
	name name
	// source has the doc and the properties. It is nil for a bare name or a union.
	source  *tree.Value
	aliases []name
	fields  []*field
	byName  map[string]*field
	symbols []string
	size    int64
	// members are a union's branches, or the one type of an array's items or a map's values.
	members []*node
	// defined is false while only uses of the name have been seen, and imported if a reference defines it.
	defined, imported bool
	// closed is set at the end of the definition. Only then can a name with no namespace be used within one.
	closed bool
	// within is the record in whose definition this one's stands.
	within *node
}

func (n *node) isNamed() bool { return n.name.simple != "" }

// label tells the branches of a union apart.
func (n *node) label() string {
	if n.isNamed() {
		return n.name.String()
	}
	return n.kind
}

type field struct {
	name, order string
	node        *node
	source      *tree.Value
	fallback    *tree.Value
	aliases     []string
	// within is the field's own record.
	within *node
}

// A Schema is a parsed text, with the types of its references.
type Schema struct {
	root  *node
	named map[string]*node
	codecs
}

type parser struct {
	strict bool
	named  map[string]*node
	// The rest waits until every name is defined.
	unions, repeats []*node
	fields          []*field
	steps           int
	// current is the innermost type that is being defined.
	current *node
}

// Parse reads a text after those that it refers to. Unless strict, names and defaults are not checked.
func Parse(text string, references []string, strict bool) (*Schema, error) {
	p := &parser{named: map[string]*node{}}
	for _, reference := range references {
		if _, err := p.document(reference); err != nil {
			return nil, fmt.Errorf("in a reference: %w", err)
		}
	}
	for _, n := range p.named {
		n.imported = n.defined
	}
	p.strict, p.fields = strict, nil
	root, err := p.document(text)
	if err == nil {
		err = p.finish()
	}
	if err != nil {
		return nil, err
	}
	s := &Schema{root: root, named: p.named}
	s.prepareCodecs()
	return s, nil
}

func (p *parser) document(text string) (*node, error) {
	v, err := tree.Parse(tree.WithoutComments(text))
	if err != nil {
		return nil, err
	}
	return p.parse(v, "")
}

func (p *parser) finish() error {
	var undefined []string
	for full, n := range p.named {
		if !n.defined {
			undefined = append(undefined, full)
		}
	}
	if len(undefined) > 0 {
		return fmt.Errorf("the type %q is not defined here or in a reference", slices.Min(undefined))
	}
	for _, u := range p.unions {
		seen := map[string]bool{}
		for _, branch := range u.members {
			if branch.kind == union {
				return errors.New("a union holds a union")
			} else if seen[branch.label()] {
				return fmt.Errorf("a union holds %q twice", branch.label())
			}
			seen[branch.label()] = true
		}
	}
	for _, again := range p.repeats {
		if definitionOf(again) != definitionOf(p.named[again.label()]) {
			return fmt.Errorf("the type %q is defined twice, in different ways", again.name)
		}
	}
	for _, f := range p.fields {
		if p.current = f.within; p.strict && f.fallback != nil && (!p.fits(f.node, f.fallback, 0) || p.steps > stepsMax) {
			return fmt.Errorf("the default of the field %q, %.100s, does not fit its type, %s", f.name, tree.Style{}.Print(f.fallback), describe(f.node))
		}
	}
	return nil
}

func (p *parser) parse(v *tree.Value, space string) (*node, error) {
	switch {
	case v.Is(tree.String):
		return p.find(v.Text, space), nil
	case v.Is(tree.Array):
		u := &node{kind: union}
		p.unions = append(p.unions, u)
		return u, p.members(u, v.Items, space)
	}
	kind, ok := v.TextAt("type")
	n := &node{kind: kind, source: v}
	switch {
	case !ok:
		return nil, fmt.Errorf(`%.100s is not a type: write a name, a union, or an object whose "type" is a string`, tree.Style{}.Print(v))
	case isPrimitive(kind):
		return n, nil
	case kind == array || kind == mapOf:
		if v.Get(memberKey(kind)) == nil {
			return nil, fmt.Errorf("a type %q has no %q", kind, memberKey(kind))
		}
		return n, p.members(n, []*tree.Value{v.Get(memberKey(kind))}, space)
	case kind == record || kind == "error" || kind == enum || kind == fixed:
		return p.define(n, space)
	case !p.strict: // Avro took this before 1.12.
		return p.find(kind, space), nil
	}
	return nil, fmt.Errorf(`%q is not a primitive type, record, enum, array, map or fixed: a named type is written without {"type": ...}`, kind)
}

func memberKey(kind string) string {
	if kind == array {
		return "items"
	}
	return "values"
}

func (p *parser) members(into *node, values []*tree.Value, space string) error {
	for _, v := range values {
		member, err := p.parse(v, space)
		if err != nil {
			return err
		}
		into.members = append(into.members, member)
	}
	return nil
}

// find returns a node that a later definition fills in, if the name is new.
func (p *parser) find(text, space string) *node {
	if isPrimitive(text) {
		return &node{kind: text}
	}
	wanted := nameOf(text, space)
	own, bare := p.named[wanted.String()], p.named[text]
	switch {
	case bare != nil && (bare.closed || bare.defined && !p.strict) && (own == nil || !own.defined):
		return bare
	case own == nil:
		own = &node{name: wanted}
		p.named[wanted.String()] = own
	}
	return own
}

func (p *parser) define(n *node, space string) (*node, error) {
	v := n.source
	if own, ok := v.TextAt("namespace"); ok {
		space = own
	}
	text, _ := v.TextAt("name")
	if n.name = nameOf(text, space); !n.isNamed() {
		return nil, fmt.Errorf(`a type %q has no "name"`, n.kind)
	} else if len(n.label()) > nameBytesMax {
		return nil, fmt.Errorf("the name %.100q has more than %d bytes", n.label(), nameBytesMax)
	} else if isPrimitive(n.label()) {
		return nil, fmt.Errorf("a type cannot be named %q", n.name)
	}
	shared := p.named[n.label()]
	if shared == nil {
		shared = new(node)
		p.named[n.label()] = shared
	}
	if n.defined = true; shared.defined {
		p.repeats = append(p.repeats, n)
	} else {
		*shared = *n
		n = shared
	}
	n.within, p.current = p.current, n
	defer func() { p.current = n.within }()
	if err := p.fill(n); err != nil {
		if _, located := errors.AsType[locatedError](err); !located {
			err = locatedError{fmt.Errorf("in %q: %w", n.name, err)}
		}
		return nil, err
	}
	n.closed = true
	return shared, nil
}

// A locatedError names the innermost type only.
type locatedError struct{ error }

func (p *parser) fill(n *node) error {
	aliases, err := aliasesOf(n.source)
	if err != nil {
		return err
	}
	names, seen := strings.Split(n.label(), "."), map[name]bool{}
	for _, text := range aliases {
		if alias := nameOf(text, n.name.space); !seen[alias] {
			seen[alias], n.aliases, names = true, append(n.aliases, alias), append(names, alias.simple)
		}
	}
	if err := p.checkNames(names...); err != nil {
		return err
	}
	switch n.kind {
	case enum:
		return p.symbols(n)
	case fixed:
		if size := n.source.Get("size"); size.IsInteger() {
			if n.size, err = strconv.ParseInt(size.Text, 10, 32); err == nil && n.size >= 0 {
				return nil
			}
		}
		return errors.New(`"size" must be a number of bytes`)
	}
	n.kind, n.byName = record, map[string]*field{}
	if !n.source.Get("fields").Is(tree.Array) {
		return errors.New(`a record needs a list of "fields"`)
	}
	for _, v := range n.source.Get("fields").Items {
		f, err := p.field(v, n.name.space)
		if err != nil {
			return err
		} else if n.byName[f.name] != nil {
			return fmt.Errorf("two fields are named %q", f.name)
		}
		n.fields, n.byName[f.name], p.fields = append(n.fields, f), f, append(p.fields, f)
	}
	return nil
}

func (p *parser) symbols(n *node) error {
	list, seen := n.source.Get("symbols"), map[string]bool{}
	if !list.Is(tree.Array) {
		return errors.New(`an enum needs a list of "symbols"`)
	}
	for _, symbol := range list.Items {
		if !symbol.Is(tree.String) || seen[symbol.Text] {
			return fmt.Errorf("the symbol %.100s is repeated, or is not a string", tree.Style{}.Print(symbol))
		}
		seen[symbol.Text], n.symbols = true, append(n.symbols, symbol.Text)
	}
	if fallback, ok := n.source.TextAt("default"); ok && !seen[fallback] {
		return fmt.Errorf("the default %q is not one of the symbols", fallback)
	}
	return p.checkNames(n.symbols...)
}

func (p *parser) field(v *tree.Value, space string) (f *field, err error) {
	f = &field{source: v, fallback: v.Get("default"), order: "ascending", within: p.current}
	var named bool
	if f.name, named = v.TextAt("name"); !named || v.Get("type") == nil {
		return nil, fmt.Errorf(`the field %.100s needs a "name" and a "type"`, tree.Style{}.Print(v))
	}
	if f.node, err = p.parse(v.Get("type"), space); err != nil {
		return nil, err
	}
	if order := v.Get("order"); order != nil {
		if f.order = strings.ToLower(order.Text); !slices.Contains([]string{"ascending", "descending", "ignore"}, f.order) {
			return nil, fmt.Errorf("the order of the field %q must be ascending, descending or ignore", f.name)
		}
	}
	if (f.node.kind == "float" || f.node.kind == "double") && f.fallback.Is(tree.String) {
		if number, err := strconv.ParseFloat(strings.TrimSpace(f.fallback.Text), 64); err == nil {
			f.fallback = tree.Double(number)
		}
	}
	if f.aliases, err = aliasesOf(v); err != nil {
		return nil, err
	}
	return f, p.checkNames(f.name)
}

func aliasesOf(v *tree.Value) (aliases []string, err error) {
	list, seen := v.Get("aliases"), map[string]bool{}
	if list == nil {
		return nil, nil
	}
	if !list.Is(tree.Array) || slices.ContainsFunc(list.Items, func(alias *tree.Value) bool { return !alias.Is(tree.String) }) {
		return nil, errors.New(`"aliases" must be a list of strings`)
	}
	for _, alias := range list.Items {
		if !seen[alias.Text] {
			seen[alias.Text], aliases = true, append(aliases, alias.Text)
		}
	}
	return aliases, nil
}

func (p *parser) checkNames(names ...string) error {
	for _, name := range names {
		valid := name != ""
		for i, c := range name {
			valid = valid && (c == '_' || unicode.IsLetter(c) || i > 0 && unicode.IsDigit(c))
		}
		if p.strict && !valid {
			return fmt.Errorf("%q is not a name: use letters, digits and _, and no digit first", name)
		}
	}
	return nil
}

// fits reports whether v may be the default of a type. A record's own defaults can form a cycle, which the depth ends.
func (p *parser) fits(n *node, v *tree.Value, depth int) bool {
	if p.steps++; v == nil || p.steps > stepsMax || depth > tree.DepthMax {
		return false
	}
	misfits := func(member *tree.Value) bool { return !p.fits(n.members[0], member, depth+1) }
	switch n.kind {
	case "null":
		return v.Is(tree.Null)
	case "boolean":
		return v.Is(tree.Bool)
	case "int", "long":
		number, err := strconv.ParseInt(v.Text, 10, 64)
		return v.IsInteger() && err == nil && (n.kind == "long" || number == int64(int32(number)))
	case "float", "double":
		return v.Is(tree.Number)
	case array:
		return v.Is(tree.Array) && !slices.ContainsFunc(v.Items, misfits)
	case mapOf:
		return v.Is(tree.Object) && !slices.ContainsFunc(v.Keys, func(key string) bool { return misfits(v.Get(key)) })
	case union:
		return slices.ContainsFunc(n.members, func(branch *node) bool { return p.fits(branch, v, depth+1) })
	case record:
		for outer := p.current; outer != nil && v.Is(tree.Object); outer = outer.within {
			if outer == n { // Java cannot read a default that might be a record around it, so no branch is tried after this.
				p.steps = stepsMax + 1
			}
		}
		return v.Is(tree.Object) && !slices.ContainsFunc(n.fields, func(f *field) bool { return !p.fits(f.node, cmp.Or(v.Get(f.name), f.fallback), depth+1) })
	}
	return v.Is(tree.String)
}
