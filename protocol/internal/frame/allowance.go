package frame

import (
	"math/rand/v2"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// The count of read buffers in use is split, so that cores do not fight over one counter.
const allowances, buffersPerAllowance = 16, 16

// An allowance counts the full-sized read buffers that some of the connections hold.
type allowance struct {
	held  atomic.Int32
	limit int32
	_     cpu.CacheLinePad
}

func (b *Buffers) anyAllowance() *allowance { return &b.allowances[rand.IntN(allowances)] }

func (a *allowance) take() bool {
	if a.held.Add(1) > a.limit {
		a.give()
		return false
	}
	return true
}

func (a *allowance) give() { a.held.Add(-1) }
