package metadata

import (
	"crypto/sha256"
	"encoding/binary"
)

// A tree is an immutable sorted map; nil is the empty one. It is a treap whose
// priorities are hashes of the keys, so equal key sets have equal shapes and a
// diff can skip every subtree that two versions share.
type tree[V any] struct {
	key         string
	value       *V
	priority    uint64
	left, right *tree[V]
}

func (t *tree[V]) get(key string) *V {
	for t != nil {
		switch {
		case key == t.key:
			return t.value
		case key < t.key:
			t = t.left
		default:
			t = t.right
		}
	}
	return nil
}

// with returns t with key set to value, or removed if value is nil.
func (t *tree[V]) with(key string, value *V) *tree[V] {
	below, above := t.split(key)
	if value != nil {
		hash := sha256.Sum256([]byte(key))
		below = below.join(&tree[V]{key: key, value: value, priority: binary.BigEndian.Uint64(hash[:])})
	}
	return below.join(above)
}

func (t *tree[V]) withChildren(left, right *tree[V]) *tree[V] {
	if left == t.left && right == t.right {
		return t
	}
	return &tree[V]{t.key, t.value, t.priority, left, right}
}

// split returns the entries on either side of key.
func (t *tree[V]) split(key string) (below, above *tree[V]) {
	switch {
	case t == nil:
		return nil, nil
	case key == t.key:
		return t.left, t.right
	case key < t.key:
		below, above = t.left.split(key)
		return below, t.withChildren(above, t.right)
	default:
		below, above = t.right.split(key)
		return t.withChildren(t.left, below), above
	}
}

// join needs every key of t to be less than every key of above.
func (t *tree[V]) join(above *tree[V]) *tree[V] {
	switch {
	case t == nil:
		return above
	case above == nil:
		return t
	case t.outranks(above):
		return t.withChildren(t.left, t.right.join(above))
	default:
		return above.withChildren(t.join(above.left), above.right)
	}
}

func (t *tree[V]) outranks(other *tree[V]) bool {
	return t != nil && (other == nil || t.priority > other.priority)
}

// walk visits the entries in key order, and reports whether it saw them all.
func (t *tree[V]) walk(yield func(string, *V) bool) bool {
	return t == nil || t.left.walk(yield) && yield(t.key, t.value) && t.right.walk(yield)
}

// diff visits, in key order, the values that differ between t and next.
func (t *tree[V]) diff(next *tree[V], yield func(before, after *V) bool) bool {
	if t == next {
		return true
	}
	root := next
	if t.outranks(next) {
		root = t
	}
	before, after := t.get(root.key), next.get(root.key)
	below, above := t.split(root.key)
	nextBelow, nextAbove := next.split(root.key)
	return below.diff(nextBelow, yield) && (before == after || yield(before, after)) && above.diff(nextAbove, yield)
}
