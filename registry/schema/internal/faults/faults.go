// Package faults runs a comparison of two graphs of types, and collects why a reader cannot read a writer.
//
// # Invariants
//
//   - Each pair is compared once. A pair that is met again within its own comparison counts as compatible.
//   - A comparison that runs out of steps fails, and says so.
package faults

import "slices"

const (
	// listedMax bounds the reasons that are kept.
	listedMax = 20
	stepsMax  = 1_000_000
	depthMax  = 2000
)

// A List is empty if the two are compatible.
type List []string

// Add keeps the first few distinct reasons.
func (l *List) Add(reasons ...string) {
	for _, reason := range reasons {
		if len(*l) < listedMax && !slices.Contains(*l, reason) {
			*l = append(slices.Clip(*l), reason)
		}
	}
}

// A Walk remembers the pairs of one comparison. The zero Walk is ready.
type Walk[T comparable] struct {
	seen         map[[2]T]List
	steps, depth int
}

var tooLarge = List{"the two schemas are too large or too deeply nested to compare"}

// Spend counts work, and reports whether the comparison may go on.
func (w *Walk[T]) Spend(steps int) bool {
	w.steps += steps
	return w.steps <= stepsMax
}

// Visit returns what compare finds in a pair.
func (w *Walk[T]) Visit(reader, writer T, compare func() List) List {
	pair := [2]T{reader, writer}
	if w.depth == depthMax {
		w.Spend(stepsMax)
	}
	if !w.Spend(1) {
		return tooLarge
	} else if found, ok := w.seen[pair]; ok {
		return found
	} else if w.seen == nil {
		w.seen = map[[2]T]List{}
	}
	w.seen[pair] = nil
	w.depth++
	found := compare()
	w.depth--
	w.seen[pair] = found
	return found
}

// Verdict returns the outcome of the whole comparison.
func (w *Walk[T]) Verdict(found List) []string {
	if !w.Spend(0) {
		return tooLarge
	}
	return found
}
