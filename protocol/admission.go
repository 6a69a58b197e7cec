package protocol

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"sync"
	"time"
)

const (
	// A connection beyond a limit may be a broker's, and gets this long to say so.
	probationTime = 10 * time.Second
	probationsMax = 256
	// arrivalsMax bounds the connections that are accepted and not yet judged, or refused and not yet closed.
	arrivalsMax = 8
)

var (
	errFull        = errors.New("the broker is at max.connections")
	errAddressFull = errors.New("its address is at max.connections.per.ip")
)

// An admission counts the connections of clients.
type admission struct {
	limit, addressLimit int
	overrides           map[netip.Addr]int
	// unsettled has an entry for each connection that is neither admitted nor a broker's.
	unsettled chan struct{}

	mu    sync.Mutex
	total int
	open  map[netip.Addr]int
	// probations is a ring in which the newest ends the oldest, so that silent clients cannot keep a broker out.
	probations []*time.Timer
	next       int
}

func newAdmission(opts Options) *admission {
	probations := cmp.Or(opts.MaxProbations, probationsMax)
	return &admission{
		probations: make([]*time.Timer, probations), unsettled: make(chan struct{}, probations+arrivalsMax),
		limit: opts.MaxConnections, addressLimit: opts.MaxConnectionsPerAddress,
		overrides: opts.MaxConnectionsByAddress, open: map[netip.Addr]int{},
	}
}

// arrive keeps accepting from outrunning refusing, or a burst would take every
// descriptor for a moment. settle makes room for the next, and may be called again.
func (a *admission) arrive(ctx context.Context) (settle func()) {
	select {
	case a.unsettled <- struct{}{}:
		return sync.OnceFunc(func() { <-a.unsettled })
	case <-ctx.Done():
		return func() {}
	}
}

// A pass is one connection's place, or its probation.
type pass struct {
	// refusal ends the connection, unless it turns out to be a broker's.
	refusal error
	// leave may be called again.
	leave func()
}

// enter calls abort for a connection that is over a limit: at once, unless it may be a broker's.
func (a *admission) enter(from netip.Addr, mayBePeer bool, abort func(error), settle func()) pass {
	a.mu.Lock()
	defer a.mu.Unlock()
	limit, overridden := a.overrides[from]
	if !overridden {
		limit = a.addressLimit
	}
	var refusal error
	switch {
	case a.open[from] >= limit:
		refusal = errAddressFull
	case a.total >= a.limit:
		refusal = errFull
	default:
		settle()
		a.total++
		a.open[from]++
		return pass{leave: sync.OnceFunc(func() { a.leave(from) })}
	}
	if !mayBePeer {
		abort(refusal)
		return pass{refusal, func() {}}
	}
	if oldest := a.probations[a.next]; oldest != nil && oldest.Stop() {
		oldest.Reset(0)
	}
	timer := time.AfterFunc(probationTime, func() { abort(refusal) })
	a.probations[a.next], a.next = timer, (a.next+1)%len(a.probations)
	return pass{refusal, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		timer.Stop()
		settle()
	}}
}

func (a *admission) leave(from netip.Addr) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.total--
	if a.open[from]--; a.open[from] == 0 {
		delete(a.open, from)
	}
}
