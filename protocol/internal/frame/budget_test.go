package frame

import (
	"context"
	"errors"
	"sort"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestABudgetServesInOrderAndSurvivesThoseWhoLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBudget(10)
		results := make(chan string, 4)
		ask := func(ctx context.Context, name string, size int) {
			go func() {
				if err := b.take(ctx, size); errors.Is(err, context.Canceled) {
					name += " left"
				}
				results <- name
			}()
			synctest.Wait()
		}
		want := func(names ...string) {
			t.Helper()
			synctest.Wait()
			if len(results) != len(names) {
				t.Fatalf("%d were answered, want %q", len(results), names)
			}
			for _, name := range names {
				if got := <-results; got != name {
					t.Fatalf("got %q, want %q", got, name)
				}
			}
		}
		ask(t.Context(), "first", 6)
		want("first")
		impatient, leave := context.WithCancel(t.Context())
		ask(impatient, "impatient", 9)
		ask(t.Context(), "large", 10)
		ask(t.Context(), "small", 1)
		want()
		leave()
		want("impatient left")
		b.give(6)
		want("large")
		b.give(10)
		want("small")
		if b.contended() || available(b) != 9 {
			t.Fatalf("%d are free, and %d wait", available(b), b.waiting.Load())
		}
	})
}

func TestABudgetIsNeverOverdrawnAndWakesEveryone(t *testing.T) {
	b := newBudget(10)
	var lent atomic.Int64
	var takers sync.WaitGroup
	for size := 1; size <= 10; size++ {
		takers.Go(func() {
			for range 2000 {
				if err := b.take(t.Context(), size); err != nil || lent.Add(int64(size)) > 10 {
					t.Errorf("%d of 10 are lent, with the error %v", lent.Load(), err)
				}
				lent.Add(-int64(size))
				b.give(size)
			}
		})
	}
	takers.Wait()
}

func available(b *budget) int64 {
	return int64(sort.Search(1<<30, func(size int) bool {
		if !b.tryTake(size + 1) {
			return true
		}
		b.give(size + 1)
		return false
	}))
}
