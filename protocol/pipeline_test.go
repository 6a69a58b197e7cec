package protocol

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/wake"
)

// A gate is a Pending that the test opens.
type gate struct {
	deadline time.Time
	released atomic.Bool

	mu     sync.Mutex
	isOpen bool
	waiter wake.Signal
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.isOpen = true
	g.waiter.Notify()
}

func (g *gate) Poll(changed wake.Signal, now time.Time) kmsg.Response {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.isOpen || !now.Before(g.deadline) {
		return kmsg.NewPtrProduceResponse()
	}
	g.waiter = changed
	return nil
}

func (g *gate) Deadline() time.Time { return g.deadline }
func (g *gate) Release(wake.Signal) { g.released.Store(true) }

// startGatedServer answers each Produce with a gate. Other requests report how many gates were shut.
func startGatedServer(t *testing.T, wait time.Duration) (testClient, <-chan *gate, *atomic.Int32) {
	t.Helper()
	gates, overtaken := make(chan *gate, 100), new(atomic.Int32)
	var all []*gate
	s := startServer(t, func(ctx context.Context, req kmsg.Request) (Reply, error) {
		switch req.(type) {
		case *kmsg.ProduceRequest:
			all = append(all, &gate{deadline: time.Now().Add(wait)})
			gates <- all[len(all)-1]
			return Reply{Pending: all[len(all)-1]}, nil
		case *kmsg.FetchRequest:
			return Reply{}, errors.New("refused")
		}
		for _, g := range all {
			if !g.released.Load() {
				overtaken.Add(1)
			}
		}
		return answerEmpty(ctx, req)
	})
	return s.connect(t), gates, overtaken
}

func TestProducesOverlapAndAreAnsweredInOrder(t *testing.T) {
	c, gates, overtaken := startGatedServer(t, patience)
	for range 50 { // the writer passes back and forth between the two goroutines
		c.send(encode(1, produceOf(9)), encode(2, produceOf(9)), encode(3, produceOf(9)), encode(4, &kmsg.MetadataRequest{}))
		first, second, third := <-gates, <-gates, <-gates
		third.open()
		first.open()
		c.receive(1)
		second.open()
		c.receive(2)
		c.receive(3)
		c.receive(4)
	}
	if overtaken.Load() > 0 {
		t.Fatal("Metadata was handled before an earlier Produce was answered")
	}
}

func TestWaitingProduceIsAnsweredAtItsDeadline(t *testing.T) {
	c, _, _ := startGatedServer(t, 20*time.Millisecond)
	c.send(encode(1, produceOf(9)))
	c.receive(1)
}

func TestBadRequestDoesNotCancelEarlierReplies(t *testing.T) {
	for _, bad := range [][]byte{framed(), encode(2, &kmsg.FetchRequest{Version: 4})} {
		c, gates, _ := startGatedServer(t, patience)
		c.send(encode(1, produceOf(9)), bad)
		(<-gates).open()
		c.receive(1)
		c.awaitClose()
	}
}

func TestStoppingReleasesWaitingProduces(t *testing.T) {
	var waiting *gate
	t.Run("serve", func(t *testing.T) {
		c, gates, _ := startGatedServer(t, time.Hour)
		c.send(encode(1, produceOf(9)))
		waiting = <-gates
	})
	if !waiting.released.Load() {
		t.Fatal("the server stopped without releasing a waiting produce")
	}
}
