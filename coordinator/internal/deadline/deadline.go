// Package deadline orders named deadlines.
//
// # Invariants
//
//   - A key has at most one deadline.
//   - Equal deadlines come due in the order in which they were set.
package deadline

import (
	"container/heap"
	"time"
)

// A Queue holds deadlines. The zero Queue is empty.
type Queue[K comparable] struct {
	byKey    map[K]*entry[K]
	order    entries[K]
	sequence uint64
}

type entry[K comparable] struct {
	key      K
	at       time.Time
	sequence uint64
	index    int
}

// Set gives key a deadline, in place of any that it has.
func (q *Queue[K]) Set(key K, at time.Time) {
	q.sequence++
	if e := q.byKey[key]; e != nil {
		e.at, e.sequence = at, q.sequence
		heap.Fix(&q.order, e.index)
		return
	}
	if q.byKey == nil {
		q.byKey = map[K]*entry[K]{}
	}
	e := &entry[K]{key: key, at: at, sequence: q.sequence}
	q.byKey[key] = e
	heap.Push(&q.order, e)
}

// SetIfAbsent gives key a deadline unless it has one.
func (q *Queue[K]) SetIfAbsent(key K, at time.Time) {
	if q.byKey[key] == nil {
		q.Set(key, at)
	}
}

// Cancel removes the deadline of key, if any.
func (q *Queue[K]) Cancel(key K) {
	if e := q.byKey[key]; e != nil {
		heap.Remove(&q.order, e.index)
		delete(q.byKey, key)
	}
}

// Next returns the earliest deadline, or zero if there is none.
func (q *Queue[K]) Next() time.Time {
	if len(q.order) == 0 {
		return time.Time{}
	}
	return q.order[0].at
}

// At returns a key's deadline, or zero.
func (q *Queue[K]) At(key K) time.Time {
	if e := q.byKey[key]; e != nil {
		return e.at
	}
	return time.Time{}
}

// Due returns the key of the earliest deadline, if that has come.
func (q *Queue[K]) Due(now time.Time) (key K, due bool) {
	if len(q.order) == 0 || q.order[0].at.After(now) {
		return key, false
	}
	return q.order[0].key, true
}

// PopDue is Due, and removes that deadline.
func (q *Queue[K]) PopDue(now time.Time) (key K, due bool) {
	if key, due = q.Due(now); due {
		q.Cancel(key)
	}
	return key, due
}

type entries[K comparable] []*entry[K]

func (h entries[K]) Len() int { return len(h) }

func (h entries[K]) Less(i, j int) bool {
	if order := h[i].at.Compare(h[j].at); order != 0 {
		return order < 0
	}
	return h[i].sequence < h[j].sequence
}

func (h entries[K]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *entries[K]) Push(x any) {
	e := x.(*entry[K]) //nolint:errcheck // only Set pushes
	e.index = len(*h)
	*h = append(*h, e)
}

func (h *entries[K]) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return e
}
