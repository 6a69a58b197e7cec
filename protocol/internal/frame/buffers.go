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
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/trouble"
)

const (
	// readBufferBytes holds a producer's five default-sized batches, so that one read takes them all.
	readBufferBytes = 128 << 10
	// smallReadBufferBytes is what a connection reads into when too many others hold a read buffer.
	smallReadBufferBytes = 4 << 10
	// otherBytesMax bounds every request but those that mayBeHuge.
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
	// hugeBytes is the size of hugeProduce, and Refusals holds the last request that was larger.
	hugeBytes int64
	Refusals  trouble.Event
	// readBuffers and loans are apart, so that neither makes room at the other's cost.
	readBuffers, loans *pool
	allowances         [allowances]allowance

	modest, ordinaryProduce, hugeProduce, client, peer *budget

	work    work
	layouts layouts
}

// fullHeapBytes is the memory limit from which on every budget has its full size.
const fullHeapBytes = 256 << 20

// Share returns a budget's size under a limit of heapBytes, where 0 is none. It is no less than least.
func Share(full, least, heapBytes int64) int64 {
	if heapBytes <= 0 || heapBytes >= fullHeapBytes {
		return full
	}
	return max(least, full*heapBytes/fullHeapBytes)
}

// Limits sizes the Buffers.
type Limits struct {
	// ProduceBytesMax bounds a request. If Chosen, one that large fits whatever HeapBytes says.
	ProduceBytesMax int
	Chosen          bool
	// ProduceBudget, if positive, replaces the default budget of ordinary produces.
	ProduceBudget int64
	// HeapBytes is the memory limit that the budgets follow, or 0 for none.
	HeapBytes int64
}

// NewBuffers returns the memory for requests.
func NewBuffers(limits Limits) *Buffers {
	produceBytesMax, produceBudget, heapBytes := limits.ProduceBytesMax, limits.ProduceBudget, limits.HeapBytes
	if produceBudget <= 0 {
		produceBudget = Share(ordinaryProduceBudget, ordinaryProduceBytesMax, heapBytes)
	}
	produceBudget = max(produceBudget, ordinaryProduceBytesMax)
	modest, readBuffers := Share(modestBudget, readBufferBytes, heapBytes), Share(buffersPerAllowance, 1, heapBytes)
	huge := Share(hugeProduceBudget, otherBytesMax, heapBytes)
	if limits.Chosen || heapBytes <= 0 {
		huge = max(huge, int64(produceBytesMax))
	}
	b := &Buffers{
		produceBytesMax: produceBytesMax,
		hugeBytes:       huge,
		readBuffers:     newPool(allowances * readBuffers * readBufferBytes),
		loans:           newPool(produceBudget + modest),
		modest:          newBudget(modest),
		ordinaryProduce: newBudget(produceBudget),
		hugeProduce:     newBudget(huge),
		client:          newBudget(Share(otherBudget, otherBytesMax, heapBytes)),
		peer:            newBudget(Share(otherBudget, otherBytesMax, heapBytes)),
		work:            newWork(Share(clientItemsMax, modestItemBudget, heapBytes)),
	}
	for i := range b.allowances {
		b.allowances[i].limit = int32(readBuffers)
	}
	return b
}

// mayBeHuge is true of the requests that carry clients' own bytes: records, subscriptions, assignments and notes on offsets.
func mayBeHuge(key kmsg.Key) bool {
	switch key {
	case kmsg.Produce, kmsg.JoinGroup, kmsg.SyncGroup, kmsg.OffsetCommit, kmsg.TxnOffsetCommit, kmsg.ConsumerGroupHeartbeat:
		return true
	}
	return false
}

func (b *Buffers) sizeMax(key kmsg.Key) int {
	if mayBeHuge(key) {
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
	case fromPeer && key != kmsg.Produce && size <= otherBytesMax:
		l.budget = b.peer
	case size <= readBufferBytes:
		l.budget = b.modest
	case key != kmsg.Produce && size <= otherBytesMax:
		l.budget = b.client
	case size <= ordinaryProduceBytesMax:
		l.budget = b.ordinaryProduce
	case int64(size) > b.hugeBytes:
		err := fmt.Errorf("%w: a %s request of %d bytes is over the %d that this broker's memory limit leaves for one", ErrBad, key.Name(), size, b.hugeBytes)
		b.Refusals.Note(time.Now(), err.Error())
		return loan{}, err
	default:
		l.budget = b.hugeProduce
	}
	l.cost = size
	if size <= ordinaryProduceBytesMax {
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
