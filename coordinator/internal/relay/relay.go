// Package relay carries small questions to other brokers, many in one request.
//
// # Invariants
//
//   - Nothing lingers: a batch is whatever queued up while the broker's
//     connections were all in use.
//   - Every question gets exactly one answer, within a bounded time.
//   - A question may reach the broker twice, so it must be safe to repeat.
//   - A Relay with nothing to send has no goroutine.
package relay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"sazava/protocol/peer"
)

const (
	// lanesMax is the connections to one broker. With several, an answer that
	// waits for a slow replica does not hold up all others.
	lanesMax = 4
	batchMax = 128
	queueMax = 16 << 10
)

var errQueueFull = errors.New("too many requests wait for that broker")

// An Exchange asks the questions in one request and returns their answers in order.
type Exchange[Q, A any] func(ctx context.Context, conn peer.Conn, questions []Q) ([]A, error)

// A Result is an answer, or why there is none.
type Result[A any] struct {
	Answer A
	Err    error
}

// A Relay has its own connections, and is safe for concurrent use.
type Relay[Q, A any] struct {
	dialer   peer.Dialer
	exchange Exchange[Q, A]
	timeout  time.Duration
	ctx      context.Context
	cancel   context.CancelFunc
	wg       sync.WaitGroup

	mu    sync.Mutex
	lines map[int32]*line[Q, A]
}

// A line is the way to one broker.
type line[Q, A any] struct {
	queue []call[Q, A]
	idle  []peer.Conn
	lanes int
}

type call[Q, A any] struct {
	// ctx is the asker's. A question that nobody waits for is not sent: it would only be a late write.
	ctx      context.Context
	question Q
	result   chan Result[A]
}

// New returns a Relay whose every exchange ends within timeout.
func New[Q, A any](dialer peer.Dialer, exchange Exchange[Q, A], timeout time.Duration) *Relay[Q, A] {
	ctx, cancel := context.WithCancel(context.Background())
	return &Relay[Q, A]{dialer: dialer, exchange: exchange, timeout: timeout, ctx: ctx, cancel: cancel, lines: make(map[int32]*line[Q, A])}
}

// Ask queues a question for a broker. It does not block.
func (r *Relay[Q, A]) Ask(ctx context.Context, broker int32, question Q) <-chan Result[A] {
	result := make(chan Result[A], 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	l := r.lines[broker]
	if l == nil {
		l = &line[Q, A]{}
		r.lines[broker] = l
	}
	switch {
	case r.ctx.Err() != nil:
		result <- Result[A]{Err: r.ctx.Err()}
	case len(l.queue) >= queueMax:
		result <- Result[A]{Err: errQueueFull}
	default:
		l.queue = append(l.queue, call[Q, A]{ctx, question, result})
		if l.lanes < lanesMax {
			l.lanes++
			r.wg.Go(func() { r.drain(broker, l) })
		}
	}
	return result
}

// Close fails what is unanswered and closes the connections.
func (r *Relay[Q, A]) Close() {
	r.mu.Lock()
	r.cancel()
	r.mu.Unlock()
	r.wg.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, l := range r.lines {
		for _, conn := range l.idle {
			_ = conn.Close()
		}
		l.idle = nil
	}
}

func (r *Relay[Q, A]) drain(broker int32, l *line[Q, A]) {
	var conn peer.Conn
	for {
		var batch []call[Q, A]
		if batch, conn = r.take(l, conn); len(batch) == 0 {
			return
		}
		if batch = slices.DeleteFunc(batch, call[Q, A].dropIfAbandoned); len(batch) > 0 {
			conn = r.send(broker, conn, batch)
		}
	}
}

// take trades a lane's connection for the next batch and a connection, if one is idle.
func (r *Relay[Q, A]) take(l *line[Q, A], held peer.Conn) (batch []call[Q, A], conn peer.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if held != nil {
		l.idle = append(l.idle, held)
	}
	if len(l.queue) == 0 {
		l.lanes--
		l.queue = nil
		return nil, nil
	}
	n := min(len(l.queue), batchMax)
	batch, l.queue = l.queue[:n:n], l.queue[n:]
	if last := len(l.idle) - 1; last >= 0 {
		conn, l.idle = l.idle[last], l.idle[:last]
	}
	return batch, conn
}

func (c call[Q, A]) dropIfAbandoned() bool {
	err := c.ctx.Err()
	if err != nil {
		c.result <- Result[A]{Err: err}
	}
	return err != nil
}

// send answers a batch, and returns the connection if that is still good.
func (r *Relay[Q, A]) send(broker int32, conn peer.Conn, batch []call[Q, A]) peer.Conn {
	ctx, cancel := context.WithTimeout(r.ctx, r.timeout)
	defer cancel()
	questions := make([]Q, len(batch))
	for i, c := range batch {
		questions[i] = c.question
	}
	wasIdle := conn != nil
	answers, conn, err := r.try(ctx, broker, conn, questions)
	if err != nil && wasIdle && ctx.Err() == nil {
		// The broker may have restarted, or dropped the connection for being idle.
		answers, conn, err = r.try(ctx, broker, nil, questions)
	}
	for i, c := range batch {
		if err != nil {
			c.result <- Result[A]{Err: fmt.Errorf("broker %d: %w", broker, err)}
		} else {
			c.result <- Result[A]{Answer: answers[i]}
		}
	}
	return conn
}

func (r *Relay[Q, A]) try(ctx context.Context, broker int32, conn peer.Conn, questions []Q) ([]A, peer.Conn, error) {
	if conn == nil {
		var err error
		if conn, err = r.dialer.Dial(ctx, broker); err != nil {
			return nil, nil, err
		}
	}
	answers, err := r.exchange(ctx, conn, questions)
	if err == nil && len(answers) != len(questions) {
		err = fmt.Errorf("%d answers to %d questions", len(answers), len(questions))
	}
	if err != nil {
		_ = conn.Close()
		return nil, nil, err
	}
	return answers, conn, nil
}
