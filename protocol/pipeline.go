package protocol

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/wake"
	"sazava/protocol/internal/reply"
)

// waitingRepliesMax bounds a connection's unanswered produces. Beyond it, the connection is not read.
const waitingRepliesMax = 64

// unansweredItemsMax does the same for the topics and partitions in them.
const unansweredItemsMax = 10_000

type waitingReply struct {
	correlationID int32
	version       int16
	pending       Pending
}

// A pipeline sends Produce replies in request order. While none is unsent, out
// belongs to the goroutine that reads requests; otherwise to the pipeline's own.
type pipeline struct {
	out   *reply.Writer
	abort context.CancelCauseFunc

	unsent atomic.Int32
	// queue is made, and its goroutine started, by the first reply that has to wait.
	queue   chan waitingReply
	writer  sync.WaitGroup
	changed wake.Signal
	drained wake.Signal
}

func (p *pipeline) init(out *reply.Writer, abort context.CancelCauseFunc) {
	p.out, p.abort = out, abort
	p.changed, p.drained = wake.NewSignal(), wake.NewSignal()
}

// add sends the reply as soon as it and all before it are ready.
// It calls handled before any wait, so that a slow client holds up no other.
func (p *pipeline) add(ctx context.Context, w waitingReply, handled func()) error {
	if p.unsent.Load() == 0 {
		if resp := w.pending.Poll(p.changed, time.Now()); resp != nil {
			p.encode(w, resp)
			w.pending.Release(p.changed)
			handled()
			return p.out.FlushIfFull()
		}
	}
	handled()
	if p.queue == nil {
		p.queue = make(chan waitingReply, waitingRepliesMax)
		p.writer.Go(func() { p.writeQueued(ctx) })
	}
	p.unsent.Add(1)
	p.queue <- w
	return ctx.Err()
}

func (p *pipeline) encode(w waitingReply, resp kmsg.Response) {
	resp.SetVersion(w.version)
	p.out.Add(w.correlationID, resp)
}

// flush sends the replies that the reading goroutine has gathered.
func (p *pipeline) flush() error {
	if p.unsent.Load() > 0 {
		return nil
	}
	return p.out.Flush()
}

// drain returns once every reply has left.
func (p *pipeline) drain(ctx context.Context) error {
	for p.unsent.Load() > 0 {
		select {
		case <-p.drained:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return p.out.Flush()
}

// close still sends what is owed: a bad request does not undo the good ones before it.
func (p *pipeline) close() {
	if p.queue != nil {
		close(p.queue)
		p.writer.Wait()
	}
	_ = p.out.Flush() // the connection is ending either way
}

// writeQueued empties the queue even after an error, so that add never blocks for good.
func (p *pipeline) writeQueued(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for w := range p.queue {
		err := p.awaitAndWrite(ctx, w, timer)
		w.pending.Release(p.changed)
		if err == nil && len(p.queue) == 0 {
			err = p.out.Flush()
		}
		if err != nil {
			p.abort(err)
		} else if p.unsent.Add(-1) == 0 {
			p.drained.Notify()
		}
	}
}

func (p *pipeline) awaitAndWrite(ctx context.Context, w waitingReply, timer *time.Timer) error {
	for ctx.Err() == nil {
		now := time.Now()
		if resp := w.pending.Poll(p.changed, now); resp != nil {
			p.encode(w, resp)
			return p.out.FlushIfFull()
		}
		if err := p.out.Flush(); err != nil {
			return err
		}
		timer.Reset(w.pending.Deadline().Sub(now))
		select {
		case <-p.changed:
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
