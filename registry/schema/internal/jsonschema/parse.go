// Package jsonschema reads, prints and compares JSON Schemas of drafts 4 to 2020-12, and checks records against them.
//
// # Invariants
//
//   - A $ref leads into the text or into one of its references. Nothing is read from a disk or a network.
//   - Every draft is brought into the form of 2020-12, so the rest knows only that.
package jsonschema

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	library "github.com/google/jsonschema-go/jsonschema"

	"sazava/registry/schema/internal/tree"
)

const (
	// hoisted starts each $ref, since its target is moved to the root's $defs.
	hoisted = "#/$defs/"
	// usualDraft is that of a text with no $schema.
	usualDraft = 7
)

type node = library.Schema

// A Schema is a parsed text, with all that it refers to.
type Schema struct {
	source *tree.Value
	// root only refers to one of its $defs.
	root      *node
	validator func() (*library.Resolved, error)
}

// A place is a value, with what its $ref and its keywords are read by.
type place struct {
	value *tree.Value
	base  *url.URL
	draft int
}

type parser struct {
	strict bool
	// known holds documents and anchors by their addresses, and bases the address that is in force within each schema.
	known map[string]place
	bases map[*tree.Value]*url.URL
	// names are the keys in defs, and queue the targets that have yet to be built.
	names map[*tree.Value]string
	queue []place
	// built holds each value's node. None is built twice, however the targets of $ref lie within each other.
	built map[*tree.Value]*node
	err   error
}

// Parse reads a text. The references are by the name that a $ref gives. Unless strict, a malformed keyword is passed over.
func Parse(text string, references map[string]string, strict bool) (*Schema, error) {
	p := &parser{strict: strict, known: map[string]place{}, bases: map[*tree.Value]*url.URL{}, names: map[*tree.Value]string{}, built: map[*tree.Value]*node{}}
	source, err := tree.Parse(text)
	if err != nil {
		return nil, err
	}
	if !source.Is(tree.Object) && !source.Is(tree.Bool) {
		return nil, errors.New("a schema is an object, true or false")
	}
	origin := &url.URL{Scheme: "registry", Host: "schemas", Path: "/"}
	own := p.add(source, origin)
	for _, name := range slices.Sorted(maps.Keys(references)) {
		document, err := tree.Parse(references[name])
		address, badName := url.Parse(name)
		if err := cmp.Or(err, badName); err != nil {
			return nil, fmt.Errorf("in the reference %q: %w", name, err)
		}
		p.known[name] = p.add(document, p.bases[source].ResolveReference(address))
	}
	root := &node{Ref: p.hoist(own), Defs: map[string]*node{}}
	for i := 0; i < len(p.queue) && p.err == nil; i++ {
		target := p.queue[i]
		if inPlace := p.built[target.value]; inPlace != nil {
			root.Defs[strconv.Itoa(i)] = new(*inPlace)
			*inPlace = node{Ref: p.names[target.value], Default: inPlace.Default}
		} else {
			root.Defs[strconv.Itoa(i)] = p.build(target, "")
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Schema{source, root, sync.OnceValues(func() (*library.Resolved, error) { return root.Resolve(nil) })}, nil
}

// Text returns the text that a registry stores.
func (s *Schema) Text(normalized bool) string { return tree.Style{Sorted: normalized}.Print(s.source) }

// Check returns why a record does not fit the schema.
func (s *Schema) Check(text []byte) error {
	if record, err := tree.ParseRecord(text); err != nil {
		return err
	} else if err := s.weigh(record, len(text)); err != nil {
		return err
	}
	validator, err := s.validator()
	if err != nil {
		return fmt.Errorf("records cannot be checked against this schema: %w", err)
	}
	var value any
	if err = json.Unmarshal(text, &value); err == nil {
		err = validator.Validate(value)
	}
	if err != nil {
		return errors.New(regexp.MustCompile(`validating (root|/\$defs/\d+): |/\$defs/\d+`).ReplaceAllString(err.Error(), ""))
	}
	return nil
}

func (p *parser) add(document *tree.Value, address *url.URL) place {
	at := place{document, address, usualDraft}
	declared, _ := document.TextAt("$schema")
	for draft, mark := range map[int]string{4: "draft-04", 6: "draft-06", 2019: "draft/2019-09", 2020: "draft/2020-12"} {
		if strings.Contains(declared, "json-schema.org/"+mark) {
			at.draft = draft
		}
	}
	p.note(address, at)
	p.index(at)
	return at
}

// note lets the first keep an address, so that a reference cannot take the text's own.
func (p *parser) note(address *url.URL, at place) {
	if _, taken := p.known[address.String()]; !taken {
		p.known[address.String()] = at
	}
}

// index finds the ids and anchors.
func (p *parser) index(at place) {
	v, idKey := at.value, "$id"
	if at.draft == 4 {
		idKey = "id"
	}
	if id, ok := v.TextAt(idKey); ok && len(id)+len(at.base.String()) < addressBytesMax {
		if address, err := at.base.Parse(id); err == nil {
			p.note(address, at)
			address.Fragment = ""
			at.base = address
		}
	}
	p.bases[v] = at.base
	for _, key := range []string{"$anchor", "$dynamicAnchor"} {
		if anchor, ok := v.TextAt(key); ok {
			p.note(at.base.ResolveReference(&url.URL{Fragment: anchor}), at)
		}
	}
	for _, item := range v.Items {
		p.index(place{item, at.base, at.draft})
	}
	for _, key := range v.Keys {
		p.index(place{v.Get(key), at.base, at.draft})
	}
}

// addressBytesMax bounds an $id, which each one within it repeats.
const addressBytesMax = 1000

func (p *parser) hoist(target place) string {
	if p.names[target.value] == "" {
		p.names[target.value], p.queue = hoisted+strconv.Itoa(len(p.queue)), append(p.queue, target)
	}
	return p.names[target.value]
}

func (p *parser) resolve(ref string, from place) string {
	name, _, _ := strings.Cut(ref, "#")
	var fragment string
	var target place
	if address, err := p.bases[from.value].Parse(ref); err == nil && (name == "" || p.known[ref].value == nil) {
		fragment, address.Fragment = address.Fragment, ""
		if target = p.known[address.String()]; target.value == nil {
			target = p.known[name]
		}
	} else {
		target = p.known[ref]
	}
	if target.value != nil && fragment != "" && fragment[0] != '/' {
		target = p.known[p.bases[target.value].ResolveReference(&url.URL{Fragment: fragment}).String()]
	} else if fragment != "" {
		target.value = follow(target.value, fragment)
	}
	if target.value == nil {
		p.err = cmp.Or(p.err, fmt.Errorf("the $ref %.300q leads to nothing in the schema or its references, and is never fetched: register its target, and list it in references", ref))
		return ""
	}
	return p.hoist(target)
}

// follow walks a JSON Pointer.
func follow(v *tree.Value, pointer string) *tree.Value {
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for step := range strings.SplitSeq(pointer[1:], "/") {
		if i, err := strconv.Atoi(step); v.Is(tree.Array) && err == nil && i >= 0 && i < len(v.Items) {
			v = v.Items[i]
		} else {
			v = v.Get(unescape.Replace(step))
		}
	}
	return v
}

// isNothing reports whether a schema is false.
func isNothing(n *node) bool { return n != nil && n.Not != nil && isAnything(n.Not) }

func isAnything(n *node) bool {
	if n.Default != nil {
		n = new(*n)
		n.Default = nil
	}
	return reflect.ValueOf(n).Elem().IsZero()
}

var typeNames = []string{"null", "boolean", "integer", "number", "string", "array", "object"}

func isTypeName(name string) bool { return slices.Contains(typeNames, name) }
