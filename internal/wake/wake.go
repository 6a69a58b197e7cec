// Package wake lets a partition rouse whoever waits on it without running any
// of their code. It also has the one way to sleep, and to back off.
//
// # Invariants
//
//   - Notify never blocks, so it is safe under any lock.
//   - Notices merge: a waiter that wakes must look again at all it waits for.
package wake

// A Signal is received from by one goroutine and notified by any.
type Signal chan struct{}

// NewSignal returns a Signal that has not been notified.
func NewSignal() Signal { return make(Signal, 1) }

// Notify makes the next receive succeed.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
