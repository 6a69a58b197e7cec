package frame

import (
	"context"
	"sync/atomic"

	"sazava/internal/wake"
)

// A budget is bytes, or items, that requests wait their turn for. It takes no lock while there is enough.
type budget struct {
	free    atomic.Int64
	waiting atomic.Int32
	// front is held by the first of those who wait, and only that one listens to freed.
	front chan struct{}
	freed wake.Signal
}

func newBudget(size int64) *budget {
	b := &budget{front: make(chan struct{}, 1), freed: wake.NewSignal()}
	b.free.Store(size)
	return b
}

func (b *budget) contended() bool { return b.waiting.Load() > 0 }

func (b *budget) take(ctx context.Context, size int) error {
	if !b.contended() && b.tryTake(size) {
		return nil
	}
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	select {
	case b.front <- struct{}{}:
		defer func() { <-b.front }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for !b.tryTake(size) {
		select {
		case <-b.freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (b *budget) tryTake(size int) bool {
	for {
		if free := b.free.Load(); free < int64(size) {
			return false
		} else if b.free.CompareAndSwap(free, free-int64(size)) {
			return true
		}
	}
}

func (b *budget) give(size int) {
	if b.free.Add(int64(size)); b.contended() {
		b.freed.Notify()
	}
}
