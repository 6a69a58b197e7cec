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

	"github.com/twmb/franz-go/pkg/kmsg"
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
	// readBuffers and loans are apart, so that neither makes room at the other's cost.
	readBuffers, loans *pool
	allowances         [allowances]allowance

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
	produceBudget = max(produceBudget, ordinaryProduceBytesMax)
	return &Buffers{
		produceBytesMax: produceBytesMax,
		readBuffers:     newPool(allowances * buffersPerAllowance * readBufferBytes),
		loans:           newPool(produceBudget + modestBudget),
		modest:          newBudget(modestBudget),
		ordinaryProduce: newBudget(produceBudget),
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

// A loan is memory and the budget that pays for it.
type loan struct {
	bytes []byte
	// pooled is nil if bytes are mapped.
	pooled *buffer
	budget *budget
	cost   int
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
	if l.cost = size; size <= ordinaryProduceBytesMax {
		l.cost = 1 << classOf(size)
	}
	if err := l.budget.take(ctx, l.cost); err != nil {
		return loan{}, err
	}
	if size <= ordinaryProduceBytesMax {
		l.pooled = b.loans.get(size)
		l.bytes = l.pooled.bytes[:size]
		return l, nil
	}
	// A huge frame is gone as soon as it is repaid.
	if l.bytes, err = mapBytes(size); err != nil {
		l.budget.give(l.cost)
		return loan{}, fmt.Errorf("get memory for a request of %d bytes: %w", size, err)
	}
	return l, nil
}

func (b *Buffers) repay(l loan) {
	if l.pooled != nil {
		b.loans.put(l.pooled)
	} else {
		unmap(l.bytes)
	}
	l.budget.give(l.cost)
}
