package jsonschema

import (
	"slices"
	"strings"

	"sazava/registry/schema/internal/budget"
	"sazava/registry/schema/internal/tree"
)

// A scale weighs the check of a record before the library makes it. With $ref, each line of a schema can double that.
type scale struct {
	budget.Budget
	defs  map[string]*node
	sizes map[*tree.Value]int
}

func (s *Schema) weigh(record *tree.Value, size int) error {
	weight := scale{budget.For(size), s.root.Defs, map[*tree.Value]int{}}
	weight.apply(s.root, record, 0)
	return weight.Err()
}

// size is about that of a value's text, which the library puts into each complaint.
func (s *scale) size(v *tree.Value) int {
	if len(v.Items)+len(v.Keys) == 0 {
		return len(v.Text) + 1
	}
	size, known := s.sizes[v]
	if !known {
		for _, item := range v.Items {
			size += s.size(item)
		}
		for _, key := range v.Keys {
			size += len(key) + s.size(v.Get(key))
		}
		s.sizes[v] = size
	}
	return size
}

// apply takes every branch that the library might.
func (s *scale) apply(n *node, v *tree.Value, depth int) {
	if n == nil || !s.Spend(budget.Value+s.size(v)+len(n.Enum)+len(n.Required)+len(n.Properties)+len(n.DependentSchemas), depth) {
		return
	}
	all := func(v *tree.Value, schemas ...*node) {
		for _, other := range schemas {
			s.apply(other, v, depth+1)
		}
	}
	all(v, s.defs[strings.TrimPrefix(n.Ref, hoisted)], n.Not, n.If, n.Then, n.Else)
	all(v, slices.Concat(n.AllOf, n.AnyOf, n.OneOf)...)
	for i, item := range v.Items {
		if all(item, n.Contains, n.UnevaluatedItems); i < len(n.PrefixItems) {
			all(item, n.PrefixItems[i])
		} else {
			all(item, n.Items)
		}
	}
	for _, key := range v.Keys {
		if s.Err() != nil {
			return
		}
		all(v, n.DependentSchemas[key])
		all(&tree.Value{Text: key}, n.PropertyNames)
		for _, matching := range n.PatternProperties {
			all(v.Get(key), matching)
		}
		if own := n.Properties[key]; own != nil {
			all(v.Get(key), own)
		} else {
			all(v.Get(key), n.AdditionalProperties, n.UnevaluatedProperties)
		}
	}
}
