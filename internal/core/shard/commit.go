package shard

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/wake"
)

// A Ticket is the outcome of a decision, which may still be open.
type Ticket struct {
	err     error
	pending *pending
}

// Wait returns nil once the decision and all before it are committed.
func (t Ticket) Wait(ctx context.Context) error {
	if t.pending == nil {
		return t.err
	}
	select {
	case <-t.pending.done:
		return t.pending.err
	case <-ctx.Done():
		return kafkaerr.Wrap(kerr.CoordinatorNotAvailable, ctx.Err())
	}
}

// pending is those who wait for the log to be committed up to end.
type pending struct {
	end       int64
	deadline  time.Time
	callbacks []func(error)
	done      chan struct{}
	err       error
}

func (p *pending) finish(err error) {
	run(p.callbacks, err)
	p.err = err
	close(p.done)
}

func run(callbacks []func(error), err error) {
	for _, callback := range callbacks {
		callback(err)
	}
}

// commits follows a log's committed end. The commit timeout bounds its queue.
type commits struct {
	written, committed int64
	queue              []*pending
	changed            wake.Signal
	// watched is set while a goroutine waits on changed.
	watched bool
}

func (c *commits) enqueue(callbacks []func(error), deadline time.Time) *pending {
	if len(c.queue) == 0 || c.queue[len(c.queue)-1].end != c.written {
		c.queue = append(c.queue, &pending{end: c.written, deadline: deadline, done: make(chan struct{})})
	}
	last := c.queue[len(c.queue)-1]
	last.callbacks = append(last.callbacks, callbacks...)
	return last
}

func (c *commits) abandon(err error) {
	for _, p := range c.queue {
		p.finish(err)
	}
	c.queue = nil
	c.changed.Notify()
}

// awaitCommit ties callbacks, and the ticket, to the commit of all that is written.
// With one replica that is at once, and no goroutine is needed.
func (s *shard[M]) awaitCommit(callbacks []func(error)) Ticket {
	live := s.live
	if len(live.queue) == 0 {
		// On an error the watcher asks again, and fails the shard.
		if done, err := live.reached(live.written); done && err == nil {
			run(callbacks, nil)
			return Ticket{}
		}
	}
	p := live.enqueue(callbacks, time.Now().Add(s.runtime.options.CommitTimeout))
	if !live.watched {
		live.watched = true
		s.runtime.wg.Go(func() { s.watch(live) })
	}
	return Ticket{pending: p}
}

func (live *incarnation[M]) reached(end int64) (bool, error) {
	if end <= live.committed {
		return true, nil
	}
	done, err := live.log.Committed(end, live.changed)
	if done && err == nil {
		live.committed = end
	}
	return done, err
}

func (s *shard[M]) watch(live *incarnation[M]) {
	timeout := time.NewTimer(s.runtime.options.CommitTimeout)
	defer timeout.Stop()
	for {
		deadline, waiting := s.release(live)
		if !waiting {
			return
		}
		timeout.Reset(time.Until(deadline))
		select {
		case <-live.changed:
		case <-timeout.C:
		}
	}
}

// release finishes what has been committed, and returns the deadline of the oldest that has not.
func (s *shard[M]) release(live *incarnation[M]) (deadline time.Time, waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.arm()
	for len(live.queue) > 0 {
		oldest := live.queue[0]
		done, err := live.reached(oldest.end)
		switch {
		case err != nil:
			_ = s.fail(err)
		case done:
			live.queue = slices.Delete(live.queue, 0, 1)
			oldest.finish(nil)
		case time.Now().Before(oldest.deadline):
			return oldest.deadline, true
		default:
			_ = s.fail(errCommitTimeout)
		}
	}
	live.watched = false
	live.log.Forget(live.changed)
	return time.Time{}, false
}
