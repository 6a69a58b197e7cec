package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

// A Pace says when an unanswered call is sent again: after a share of the time
// that has passed so far, within bounds.
type Pace struct {
	least, most time.Duration
	share       float64
}

var (
	// Urgent is for the small writes that a failover waits for.
	Urgent = Pace{30 * time.Millisecond, time.Second, 0.05}
	// Steady is for most else.
	Steady = Pace{200 * time.Millisecond, time.Second, 0.5}

	// queued is for requests that wait behind one another, where repeats only add to the wait.
	queued     = Pace{time.Second, 2 * time.Second, 1}
	bulky      = Pace{2 * time.Second, 30 * time.Second, 1}
	afterError = Pace{10 * time.Millisecond, time.Second, 0.1}
)

func (p Pace) interval(began time.Time) time.Duration {
	return min(max(p.least, time.Duration(p.share*float64(time.Since(began)))), p.most)
}

// timeout bounds the runs that are out at once.
func (p Pace) timeout() time.Duration { return 5 * p.most }

// RetryHedged repeats call until one of its runs succeeds, etcd refuses it for good,
// or ctx ends. A request that is lost with etcd's leader hangs for seconds, and
// one that is merely slow looks the same, so earlier runs stay out while later
// ones start. call must be safe to run many times, at once.
func RetryHedged[T any](ctx context.Context, pace Pace, call func(context.Context) (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	results := make(chan result)
	run := func() {
		attempt, cancel := context.WithTimeout(ctx, pace.timeout())
		defer cancel()
		value, err := call(attempt)
		select {
		case results <- result{value, err}:
		case <-ctx.Done():
		}
	}
	began, last := time.Now(), result{err: errors.New("no answer")}
	wg.Go(run)
	repeat := time.NewTimer(pace.least)
	defer repeat.Stop()
	for {
		select {
		case last = <-results:
			if last.err == nil || isRefusal(last.err) {
				return last.value, last.err
			}
			repeat.Reset(afterError.interval(began))
		case <-repeat.C:
			wg.Go(run)
			repeat.Reset(pace.interval(began))
		case <-ctx.Done():
			return last.value, fmt.Errorf("%w (etcd: %s)", ctx.Err(), last.err.Error())
		}
	}
}

// isRefusal reports whether asking again would get the same answer.
func isRefusal(err error) bool {
	return slices.ContainsFunc([]error{
		rpctypes.ErrLeaseNotFound, rpctypes.ErrLeaseTTLTooLarge, rpctypes.ErrNoSpace, rpctypes.ErrTooManyOps,
		rpctypes.ErrRequestTooLarge, rpctypes.ErrDuplicateKey, rpctypes.ErrPermissionDenied, rpctypes.ErrUserEmpty,
	}, func(refusal error) bool { return errors.Is(err, refusal) })
}
