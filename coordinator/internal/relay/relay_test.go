package relay

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sazava/protocol/peer"
)

// A doubler is a broker that answers each number with its double.
type doubler struct {
	gate chan struct{}

	mu      sync.Mutex
	conns   []*conn
	batches [][]int
}

type conn struct {
	peer.Conn
	broken, closed bool
}

func (c *conn) Close() error {
	c.closed = true
	return nil
}

func (d *doubler) Dial(context.Context, int32) (peer.Conn, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.conns = append(d.conns, &conn{})
	return d.conns[len(d.conns)-1], nil
}

func (d *doubler) exchange(ctx context.Context, via peer.Conn, questions []int) (answers []int, err error) {
	if c, _ := via.(*conn); c.broken {
		return nil, io.EOF
	}
	d.mu.Lock()
	d.batches = append(d.batches, questions)
	d.mu.Unlock()
	select {
	case <-d.gate:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	for _, q := range questions {
		answers = append(answers, 2*q)
	}
	return answers, nil
}

func withRelay(t *testing.T, test func(*testing.T, *doubler, *Relay[int, int])) {
	synctest.Test(t, func(t *testing.T) {
		d := &doubler{gate: make(chan struct{})}
		r := New(d, d.exchange, time.Second)
		test(t, d, r)
		r.Close()
		if slices.ContainsFunc(d.conns, func(c *conn) bool { return !c.closed }) {
			t.Error("a connection was left open")
		}
	})
}

func TestQuestionsThatQueueShareARequestUnlessAbandoned(t *testing.T) {
	withRelay(t, func(t *testing.T, d *doubler, r *Relay[int, int]) {
		var results []<-chan Result[int]
		for q := range lanesMax + 3 {
			results = append(results, r.Ask(t.Context(), 2, q))
			synctest.Wait()
		}
		ctx, abandon := context.WithCancel(t.Context())
		abandoned := r.Ask(ctx, 2, -1)
		abandon()
		close(d.gate)
		for q, result := range results {
			if got := <-result; got != (Result[int]{Answer: 2 * q}) {
				t.Errorf("question %d got %v", q, got)
			}
		}
		if got := <-abandoned; got.Err == nil {
			t.Errorf("an abandoned question got %v", got)
		}
		if len(d.conns) != lanesMax || len(d.batches) != lanesMax+1 || len(d.batches[lanesMax]) != 3 {
			t.Errorf("%d connections carried %v", len(d.conns), d.batches)
		}
	})
}

func TestConnectionThatDiedWhileIdleCostsNoFailure(t *testing.T) {
	withRelay(t, func(t *testing.T, d *doubler, r *Relay[int, int]) {
		close(d.gate)
		<-r.Ask(t.Context(), 2, 1)
		synctest.Wait()
		d.conns[0].broken = true
		if got := <-r.Ask(t.Context(), 2, 4); got != (Result[int]{Answer: 8}) {
			t.Errorf("got %v", got)
		}
	})
}

func TestSilentBrokerTimesOut(t *testing.T) {
	withRelay(t, func(t *testing.T, _ *doubler, r *Relay[int, int]) {
		if got := <-r.Ask(t.Context(), 2, 1); !errors.Is(got.Err, context.DeadlineExceeded) {
			t.Errorf("got %v", got)
		}
	})
}
