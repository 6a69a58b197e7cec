package avro

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"sazava/registry/schema/internal/budget"
	"sazava/registry/schema/internal/tree"
)

// A scale weighs a record before the library builds it. Nulls, empty records and defaults take no bytes, however many there are.
type scale struct {
	budget.Budget
	unread []byte
}

var errMisfit = errors.New("its bytes end too soon, or do not fit the schema")

func weighBytes(root *node, payload []byte) error {
	if s := (scale{budget.For(len(payload)), payload}); !s.encoded(root, 0) {
		return cmp.Or(s.Err(), errMisfit)
	}
	return nil
}

func (s *scale) long() (int64, bool) {
	number, size := binary.Varint(s.unread)
	s.unread = s.unread[max(size, 0):]
	return number, size > 0
}

func (s *scale) skip(size int64) bool {
	if size < 0 || size > int64(len(s.unread)) {
		return false
	}
	s.unread = s.unread[size:]
	return true
}

func (s *scale) text() bool {
	size, ok := s.long()
	return ok && s.skip(size)
}

func (s *scale) encoded(n *node, depth int) bool {
	if !s.Spend(budget.Value, depth) {
		return false
	}
	switch n.kind {
	case "null":
		return true
	case "boolean":
		return s.skip(1)
	case "float":
		return s.skip(4)
	case "double":
		return s.skip(8)
	case fixed:
		return s.skip(n.size)
	case "string", "bytes":
		return s.text()
	case array, mapOf:
		return s.blocks(n, depth)
	case record:
		return s.Spend(budget.Object, depth) &&
			!slices.ContainsFunc(n.fields, func(f *field) bool { return !s.Spend(len(f.name), depth) || !s.encoded(f.node, depth+1) })
	}
	number, ok := s.long()
	switch n.kind {
	case enum:
		return ok && number >= 0 && number < int64(len(n.symbols)) && s.Spend(len(n.symbols[number]), depth)
	case union:
		return ok && number >= 0 && number < int64(len(n.members)) && s.Spend(len(n.members[number].label()), depth) && s.encoded(n.members[number], depth+1)
	}
	return ok
}

func (s *scale) blocks(n *node, depth int) bool {
	for {
		count, ok := s.long()
		if ok && count < 0 { // The block's size follows.
			_, ok = s.long()
			count = -count
		}
		if !ok || count <= 0 {
			return ok && count == 0
		}
		for range count {
			if n.kind == mapOf && !s.text() || !s.encoded(n.members[0], depth+1) {
				return false
			}
		}
	}
}

// weighJSON also weighs every default, which the library fills in when it compiles the schema.
func (s *Schema) weighJSON(given *tree.Value, size int) error {
	weight := scale{Budget: budget.For(size)}
	for _, n := range s.named {
		for _, f := range n.fields {
			weight.given(f.node, f.fallback, false, 0)
		}
	}
	weight.given(s.root, given, true, 0)
	return weight.Err()
}

// given leaves a value that does not fit to the library, which can say why. A default has no tags.
func (s *scale) given(n *node, v *tree.Value, tags bool, depth int) {
	if !s.Spend(budget.Value, depth) || v == nil || !s.Spend(len(v.Text), depth) {
		return
	}
	switch {
	case n.kind == array:
		for _, item := range v.Items {
			s.given(n.members[0], item, tags, depth+1)
		}
	case n.kind == mapOf:
		for _, key := range v.Keys {
			s.Spend(len(key), depth)
			s.given(n.members[0], v.Get(key), tags, depth+1)
		}
	case n.kind == record && v.Is(tree.Object):
		s.Spend(budget.Object, depth)
		for _, f := range n.fields {
			s.given(f.node, cmp.Or(v.Get(f.name), f.fallback), tags && v.Get(f.name) != nil, depth+1)
		}
	case n.kind == union && (v.Is(tree.Object) || v.Is(tree.Array)):
		if i := slices.IndexFunc(n.members, func(branch *node) bool { return branch.isTagOf(v) }); tags && i >= 0 {
			s.given(n.members[i], v.Get(v.Keys[0]), tags, depth+1)
			return
		}
		for _, branch := range n.members {
			s.given(branch, v, tags, depth+1)
		}
	}
}
