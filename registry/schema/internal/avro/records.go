package avro

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	library "github.com/twmb/avro"

	"sazava/registry/schema/internal/tree"
)

// codec is compiled when the first record needs it.
type codec struct {
	once     sync.Once
	compiled *library.Schema
	err      error
}

func (s *Schema) compile() (*library.Schema, error) {
	c := &s.codec
	c.once.Do(func() {
		if c.compiled, c.err = library.Parse(s.Resolved(), library.WithLaxNames(nil)); c.err != nil {
			// A stored schema may have defaults or logical types that the library refuses, and its records are still sound.
			c.compiled, c.err = library.Parse((&printer{bare: true, undocumented: true}).print(s.root, true), library.WithLaxNames(nil))
		}
	})
	return c.compiled, c.err
}

// Encode takes JSON in which a union's value may be bare, or tagged with its type.
func (s *Schema) Encode(text []byte) ([]byte, error) {
	compiled, err := s.compile()
	if err != nil {
		return nil, err
	}
	given, err := tree.Parse(string(text))
	if err != nil {
		return nil, err
	}
	if stray := strayKey(s.root, given); stray != "" {
		return nil, errors.New(stray)
	}
	var value any
	if err := compiled.DecodeJSON(text, &value, library.TaggedUnions()); err != nil {
		return nil, err
	}
	return compiled.Encode(value)
}

// strayKey complains of a key that is no field. The library would drop it in silence, and a misspelt field would get its default.
func strayKey(n *node, v *tree.Value) (stray string) {
	switch {
	case n.kind == union:
		return strayInUnion(n, v)
	case n.kind == array:
		for _, item := range v.Items {
			stray = cmp.Or(stray, strayKey(n.members[0], item))
		}
	case n.kind == mapOf:
		for _, key := range v.Keys {
			stray = cmp.Or(stray, strayKey(n.members[0], v.Get(key)))
		}
	case n.kind == record:
		for _, key := range v.Keys {
			if n.byName[key] == nil {
				return fmt.Sprintf("%s has no field %q", n.name, key)
			}
			stray = cmp.Or(stray, strayKey(n.byName[key].node, v.Get(key)))
		}
	}
	return stray
}

func strayInUnion(n *node, v *tree.Value) string {
	var candidates []*node
	for _, branch := range n.members {
		if len(v.Keys) == 1 && (v.Keys[0] == branch.label() || v.Keys[0] == branch.name.simple) {
			return strayKey(branch, v.Get(v.Keys[0]))
		} else if v.Is(tree.Object) && (branch.kind == record || branch.kind == mapOf) || v.Is(tree.Array) && branch.kind == array {
			candidates = append(candidates, branch)
		}
	}
	if len(candidates) > 1 {
		return fmt.Sprintf(`an object could be several types of a union: say which, as in {%q: {...}}`, candidates[0].label())
	} else if len(candidates) == 1 {
		return strayKey(candidates[0], v)
	}
	return ""
}

// Decode returns JSON in which unions are bare, unless the schema has one whose branches JSON cannot tell apart.
func (s *Schema) Decode(payload []byte) ([]byte, error) {
	compiled, err := s.compile()
	if err != nil {
		return nil, err
	}
	var value any
	rest, err := compiled.Decode(payload, &value, library.TaggedUnions())
	if err != nil {
		return nil, err
	} else if len(rest) > 0 {
		return nil, fmt.Errorf("%d bytes follow the record", len(rest))
	} else if s.ambiguous {
		return compiled.EncodeJSON(value, library.TaggedUnions())
	}
	return compiled.EncodeJSON(value)
}

// isAmbiguous reports whether two branches of a union look alike in JSON.
func isAmbiguous(u *node) bool {
	seen := map[string]bool{}
	for _, branch := range u.members {
		look := branch.kind
		switch look {
		case "int", "long", "float":
			look = "double"
		case "bytes", enum, fixed:
			look = "string"
		case record:
			look = mapOf
		}
		if seen[look] {
			return true
		}
		seen[look] = true
	}
	return false
}
