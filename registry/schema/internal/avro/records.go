package avro

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"sync"

	library "github.com/twmb/avro"

	"sazava/registry/schema/internal/tree"
)

// codecs are compiled when the first record needs them.
type codecs struct {
	bare, whole func() (*library.Schema, error)
}

func (s *Schema) prepareCodecs() {
	s.bare = sync.OnceValues(func() (*library.Schema, error) {
		return library.Parse((&printer{bare: true, undocumented: true}).print(s.root, true), library.WithLaxNames(nil))
	})
	s.whole = sync.OnceValues(func() (*library.Schema, error) {
		if compiled, err := library.Parse(s.Resolved(), library.WithLaxNames(nil)); err == nil {
			return compiled, nil
		}
		return s.bare() // A stored schema may have defaults or logical types that the library refuses.
	})
}

// Encode takes JSON in which a union's value may be bare, or tagged with its type.
func (s *Schema) Encode(text []byte) ([]byte, error) {
	given, err := tree.ParseRecord(text)
	if err != nil {
		return nil, err
	}
	if stray := strayKey(s.root, given); stray != "" {
		return nil, errors.New(stray)
	} else if err := s.weighJSON(given, len(text)); err != nil {
		return nil, err
	}
	compiled, err := s.whole()
	if err != nil {
		return nil, err
	}
	var value any
	if err := compiled.DecodeJSON(text, &value, library.TaggedUnions()); err != nil {
		// The library speaks of the Go type that it decodes into.
		return nil, errors.New(regexp.MustCompile(`cannot use any with Avro type \w+: |avro( json)?: `).ReplaceAllString(err.Error(), ""))
	}
	return compiled.Encode(value)
}

// strayKey complains of a key that is no field. The library would drop it in silence, and a misspelt field would get its default.
func strayKey(n *node, v *tree.Value) (stray string) {
	switch n.kind {
	case union:
		return strayInUnion(n, v)
	case array:
		for _, item := range v.Items {
			stray = cmp.Or(stray, strayKey(n.members[0], item))
		}
	case mapOf:
		for _, key := range v.Keys {
			stray = cmp.Or(stray, strayKey(n.members[0], v.Get(key)))
		}
	case record:
		for _, key := range v.Keys {
			if n.byName[key] == nil {
				return fmt.Sprintf("%s has no field %q", n.name, key)
			}
			stray = cmp.Or(stray, strayKey(n.byName[key].node, v.Get(key)))
		}
	}
	return stray
}

// isTagOf reports whether a union's value names this branch.
func (n *node) isTagOf(v *tree.Value) bool {
	return len(v.Keys) == 1 && (v.Keys[0] == n.label() || n.isNamed() && v.Keys[0] == n.name.simple)
}

func strayInUnion(n *node, v *tree.Value) string {
	var candidates []*node
	for _, branch := range n.members {
		if branch.isTagOf(v) {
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
