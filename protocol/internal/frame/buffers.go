// Package frame cuts a connection's bytes into requests.
//
// # Invariants
//
//   - A frame's size is checked before any memory is set aside for it.
//   - A frame too large for the read buffer is paid for from a budget, whole
//     and in advance, so that half-read frames cannot starve one another.
//     A client that is slow to fill its share loses it once others wait.
//   - A request's items are counted, and paid for, before it is decoded.
//   - A Reader that has no unread bytes holds no buffer while it waits.
//   - However many Readers there are, their full-sized read buffers take at most 32 MiB.
package frame

import (
	"context"
	"fmt"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/semaphore"
)

const (
	// readBufferBytes holds a producer's five default-sized batches, so that one read takes them all.
	readBufferBytes = 128 << 10
	// smallReadBufferBytes is what a connection reads into when too many others hold a read buffer.
	smallReadBufferBytes = 4 << 10
	// otherBytesMax bounds every request but Produce.
	otherBytesMax = 8 << 20
	// ordinaryProduceBytesMax parts usual requests from the few that could use up a budget alone.
	ordinaryProduceBytesMax = 2 << 20

	// modestBudget is for frames that a full-sized read buffer would have held.
	modestBudget          = 16 << 20
	ordinaryProduceBudget = 32 << 20
	hugeProduceBudget     = 100 << 20
	otherBudget           = 2 * otherBytesMax
)

// Buffers is the memory that all of a server's Readers share.
type Buffers struct {
	produceBytesMax int
	// pools[n] holds buffers of 2^n bytes.
	pools      [32]sync.Pool
	allowances [allowances]allowance

	modest, ordinaryProduce, hugeProduce, client, peer *budget

	work    work
	layouts layouts
}

// NewBuffers returns the memory for requests of up to produceBytesMax.
// produceBudget, if positive, replaces the default budget of ordinary produces.
func NewBuffers(produceBytesMax int, produceBudget int64) *Buffers {
	if produceBudget <= 0 {
		produceBudget = ordinaryProduceBudget
	}
	return &Buffers{
		produceBytesMax: produceBytesMax,
		modest:          newBudget(modestBudget),
		ordinaryProduce: newBudget(max(produceBudget, ordinaryProduceBytesMax)),
		hugeProduce:     newBudget(int64(max(hugeProduceBudget, produceBytesMax))),
		client:          newBudget(otherBudget),
		peer:            newBudget(otherBudget),
		work:            newWork(),
	}
}

func (b *Buffers) sizeMax(key kmsg.Key) int {
	if key == kmsg.Produce {
		return b.produceBytesMax
	}
	return min(b.produceBytesMax, otherBytesMax)
}

// A budget is bytes, or items, that requests wait their turn for.
type budget struct {
	bytes   *semaphore.Weighted
	waiting atomic.Int32
}

func newBudget(bytes int64) *budget { return &budget{bytes: semaphore.NewWeighted(bytes)} }

func (b *budget) contended() bool { return b.waiting.Load() > 0 }

func (b *budget) take(ctx context.Context, size int) error {
	if b.bytes.TryAcquire(int64(size)) {
		return nil
	}
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	return b.bytes.Acquire(ctx, int64(size))
}

// A loan is memory and the budget that pays for it.
type loan struct {
	bytes []byte
	// pooled is nil if bytes are mapped.
	pooled *[]byte
	budget *budget
}

// borrow waits for room. Brokers have a budget of their own, or waiting
// produces could starve the fetch that would release them.
func (b *Buffers) borrow(ctx context.Context, key kmsg.Key, size int, fromPeer bool) (l loan, err error) {
	switch {
	case fromPeer && key != kmsg.Produce:
		l.budget = b.peer
	case size <= readBufferBytes:
		l.budget = b.modest
	case key != kmsg.Produce:
		l.budget = b.client
	case size <= ordinaryProduceBytesMax:
		l.budget = b.ordinaryProduce
	default:
		l.budget = b.hugeProduce
	}
	if err := l.budget.take(ctx, size); err != nil {
		return loan{}, err
	}
	if size <= ordinaryProduceBytesMax {
		l.pooled = b.get(size)
		l.bytes = (*l.pooled)[:size]
		return l, nil
	}
	// A huge frame is gone as soon as it is repaid.
	if l.bytes, err = mapBytes(size); err != nil {
		l.budget.bytes.Release(int64(size))
		return loan{}, fmt.Errorf("get memory for a request of %d bytes: %w", size, err)
	}
	return l, nil
}

func (b *Buffers) repay(l loan) {
	if l.pooled != nil {
		b.put(l.pooled)
	} else {
		unmap(l.bytes)
	}
	l.budget.bytes.Release(int64(len(l.bytes)))
}

// get returns bytes that are valid only while the pointer is kept.
func (b *Buffers) get(size int) *[]byte {
	class := bits.Len(uint(size - 1))
	if buffer, ok := b.pools[class].Get().(*[]byte); ok {
		return buffer
	}
	if size >= readBufferBytes {
		// Outside the heap, what a frame leaves of its buffer costs nothing, and the collector's goal is not doubled.
		if mapped, err := mapBytes(1 << class); err == nil {
			buffer := new(mapped)
			runtime.AddCleanup(buffer, unmap, mapped)
			return buffer
		}
	}
	return new(make([]byte, 1<<class))
}

func mapBytes(size int) ([]byte, error) {
	return syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
}

func unmap(mapped []byte) { _ = syscall.Munmap(mapped) } // fails only for what was never mapped

func (b *Buffers) put(buffer *[]byte) {
	b.pools[bits.Len(uint(len(*buffer)-1))].Put(buffer)
}
