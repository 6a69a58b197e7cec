package simulation

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Brokers are addressed by their ids, and these beside them.
const (
	etcdAddress   int32 = 0
	clientAddress int32 = 5
	addressCount        = 6
)

const callTimeout = 150 * ms

// A route is what a scenario knows of a message.
type route struct {
	kind     string
	from, to int32
	reply    bool
}

type network struct {
	// cuts counts the faults that block each direction.
	cuts [addressCount][addressCount]int
	// loss and lateness are the shares of messages that vanish, and that take up to a second.
	loss, lateness float64
	// holds picks the messages that stay in held until they are released.
	holds func(route) bool
	held  []heldMessage
}

type heldMessage struct {
	route
	receiver *process
	deliver  func()
}

// send delivers a message at most once, in any order. receiver is nil for etcd and clients.
func (w *world) send(r route, receiver *process, deliver func()) {
	n := &w.net
	switch {
	case n.holds != nil && n.holds(r):
		w.logf("holding %+v", r)
		n.held = append(n.held, heldMessage{r, receiver, deliver})
	case n.cuts[r.from][r.to] > 0 || w.chance(n.loss):
		w.reached[messagesLost]++
	case w.chance(n.lateness):
		w.reached[messagesLate]++
		w.after(w.upTo(time.Second>>w.rand.IntN(4)), receiver, deliver)
	default:
		w.after(ms/10+w.upTo(2*ms), receiver, deliver)
	}
}

// release delivers all that was held, and holds no more.
func (w *world) release() {
	w.net.holds = nil
	w.deliverHeld(func(route) bool { return true })
}

func (w *world) deliverHeld(picks func(route) bool) {
	w.net.held = slices.DeleteFunc(w.net.held, func(m heldMessage) bool {
		if picks(m.route) {
			w.after(0, m.receiver, m.deliver)
		}
		return picks(m.route)
	})
}

// A request is a call to a broker. from is nil for a client.
type request struct {
	kind    string
	from    *process
	to      int32
	timeout time.Duration
}

// call runs serve on a broker, and then done exactly once. A request that has
// timed out may still be served.
func call[T any](w *world, r request, serve func(*process, func(T, error)), done func(T, error)) {
	finished := false
	finish := func(answer T, err error) {
		if !finished {
			finished = true
			done(answer, err)
		}
	}
	if r.timeout == 0 {
		r.timeout = callTimeout
	}
	w.after(r.timeout, r.from, func() {
		var none T
		finish(none, kerr.RequestTimedOut)
	})
	if r.to < 0 || w.nodes[r.to].process == nil {
		return
	}
	from, server := clientAddress, w.nodes[r.to].process
	if r.from != nil {
		from = r.from.id
	}
	w.send(route{r.kind, from, r.to, false}, server, func() {
		serve(server, func(answer T, err error) {
			if w.trace != nil {
				w.logf("%s from %d: broker %d answers %v, %v", r.kind, from, r.to, answer, err)
			}
			w.send(route{r.kind, r.to, from, true}, r.from, func() { finish(answer, err) })
		})
	})
}
