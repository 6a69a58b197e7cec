package shard

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/wake"
)

// A Ticket is the outcome of a decision, which may still be open.
type Ticket struct {
	err     error
	pending *pending
	// closed ends the wait when the shard is lost, though a stalled append may keep it from unloading.
	closed <-chan struct{}
}

// Wait returns nil once the decision and all before it are committed.
func (t Ticket) Wait(ctx context.Context) error {
	if t.pending == nil {
		return t.err
	}
	select {
	case <-t.pending.done:
		return t.pending.err
	case <-t.closed:
		_, err := t.Outcome()
		return err
	case <-ctx.Done():
		return kafkaerr.Wrap(kerr.CoordinatorNotAvailable, ctx.Err())
	}
}

// Outcome is Wait for a caller that cannot block.
func (t Ticket) Outcome() (known bool, err error) {
	if t.pending == nil {
		return true, t.err
	}
	select {
	case <-t.pending.done:
		return true, t.pending.err
	default:
	}
	select {
	case <-t.closed:
		return true, errNotCoordinator
	default:
		return false, nil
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
