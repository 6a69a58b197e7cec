// Package frame cuts a connection's bytes into requests.
//
// # Invariants
//
//   - A frame's size is checked before any memory is set aside for it.
//   - A frame too large for the read buffer is paid for from a budget, whole
//     and in advance, so that half-read frames cannot starve one another.
//   - A Reader that has no unread bytes holds no buffer while it waits.
//   - However many Readers there are, their full-sized read buffers take at most 32 MiB.
package frame

import (
	"context"
	"math/bits"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/semaphore"
)

const (
	// readBufferBytes holds a producer's five default-sized batches, so that one read takes them all.
	readBufferBytes = 128 << 10
	// smallReadBufferBytes is what a connection reads into when too many others hold a read buffer.
	smallReadBufferBytes = 4 << 10
	// otherBytesMax bounds every request but Produce, whose decoded form can be 24 times its size.
	otherBytesMax = 8 << 20
	// ordinaryProduceBytesMax parts usual requests from the few that could use up a budget alone.
	ordinaryProduceBytesMax = 2 << 20

	ordinaryProduceBudget = 64 << 20
	hugeProduceBudget     = 128 << 20
	otherBudget           = 2 * otherBytesMax
)

// Buffers is the memory that all of a server's Readers share.
type Buffers struct {
	produceBytesMax int
	// pools[n] holds buffers of 2^n bytes.
	pools      [32]sync.Pool
	allowances [allowances]allowance

	ordinaryProduce, hugeProduce, client, peer *semaphore.Weighted
}

// NewBuffers returns the memory for requests of up to produceBytesMax.
// produceBudget, if positive, replaces the default budget of ordinary produces.
func NewBuffers(produceBytesMax int, produceBudget int64) *Buffers {
	if produceBudget <= 0 {
		produceBudget = ordinaryProduceBudget
	}
	return &Buffers{
		produceBytesMax: produceBytesMax,
		ordinaryProduce: semaphore.NewWeighted(max(produceBudget, ordinaryProduceBytesMax)),
		hugeProduce:     semaphore.NewWeighted(int64(max(hugeProduceBudget, produceBytesMax))),
		client:          semaphore.NewWeighted(otherBudget),
		peer:            semaphore.NewWeighted(otherBudget),
	}
}

func (b *Buffers) sizeMax(key kmsg.Key) int {
	if key == kmsg.Produce {
		return b.produceBytesMax
	}
	return min(b.produceBytesMax, otherBytesMax)
}

// A loan is a buffer and the budget that pays for it.
type loan struct {
	buffer *[]byte
	budget *semaphore.Weighted
	size   int
}

// borrow waits for room. Brokers have a budget of their own, or waiting
// produces could starve the fetch that would release them.
func (b *Buffers) borrow(ctx context.Context, key kmsg.Key, size int, fromPeer bool) (loan, error) {
	budget := b.client
	switch {
	case key == kmsg.Produce && size > ordinaryProduceBytesMax:
		budget = b.hugeProduce
	case key == kmsg.Produce:
		budget = b.ordinaryProduce
	case fromPeer:
		budget = b.peer
	}
	if err := budget.Acquire(ctx, int64(size)); err != nil {
		return loan{}, err
	}
	return loan{b.get(size), budget, size}, nil
}

func (b *Buffers) repay(l loan) {
	b.put(l.buffer)
	l.budget.Release(int64(l.size))
}

func (b *Buffers) get(size int) *[]byte {
	class := bits.Len(uint(size - 1))
	if buffer, ok := b.pools[class].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 1<<class))
}

func (b *Buffers) put(buffer *[]byte) {
	b.pools[bits.Len(uint(len(*buffer)-1))].Put(buffer)
}
