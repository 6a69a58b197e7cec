package frame

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// A budget is bytes, or items, that requests wait their turn for.
type budget struct {
	free    *semaphore.Weighted
	waiting atomic.Int32
}

func newBudget(size int64) *budget { return &budget{free: semaphore.NewWeighted(size)} }

func (b *budget) contended() bool { return b.waiting.Load() > 0 }

func (b *budget) take(ctx context.Context, size int) error {
	if b.tryTake(size) {
		return nil
	}
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	return b.free.Acquire(ctx, int64(size))
}

func (b *budget) tryTake(size int) bool { return b.free.TryAcquire(int64(size)) }

func (b *budget) give(size int) { b.free.Release(int64(size)) }
