// Package budget bounds what a schema may make of one record. The libraries have no such bound, and a small
// schema can turn a few bytes into terabytes, in the broker's own process when the console shows them.
//
// # Invariants
//
//   - A format walks the record first, and hands it to its library only if the budget has lasted.
//   - Each step of a walk spends something, so the budget ends the walk too.
package budget

import "errors"

const (
	// Value and Object are about the bytes that a library takes for each.
	Value, Object = 32, 300
	// A record may take bytesMin, and growthMax times its own size.
	bytesMin, growthMax = 64 << 20, 16
	depthMax            = 2000
)

// ErrSpent is the error of a record that its budget does not cover.
var ErrSpent = errors.New("its schema would make it too large or too deeply nested to work on")

// A Budget counts bytes.
type Budget struct{ left int }

// For returns the budget of a record of that size.
func For(size int) Budget { return Budget{bytesMin + growthMax*size} }

// Spend reports whether a walk that is at that depth may go on.
func (b *Budget) Spend(bytes, depth int) bool {
	if b.left -= bytes; depth > depthMax {
		b.left = -1
	}
	return b.left >= 0
}

// Err returns ErrSpent once Spend has refused.
func (b *Budget) Err() error {
	if b.left < 0 {
		return ErrSpent
	}
	return nil
}
