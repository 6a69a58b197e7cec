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
	// unsettled has an entry for each connection that is neither admitted nor a broker's.
	unsettled chan struct{}

	mu     sync.Mutex
	limits Limits
	// acceptAt is when the next connection may be accepted, with a second's worth to spare.
	acceptAt time.Time
	total    int
	open     map[netip.Addr]int
	// probations is a ring in which the newest ends the oldest, so that silent clients cannot keep a broker out.
	probations []*time.Timer
	next       int
}

func newAdmission(opts Options) *admission {
	probations := cmp.Or(opts.MaxProbations, probationsMax)
	return &admission{
		probations: make([]*time.Timer, probations), unsettled: make(chan struct{}, probations+arrivalsMax),
		limits: opts.Limits, open: map[netip.Addr]int{},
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
	limit, overridden := a.limits.ByAddress[from]
	if !overridden {
		limit = a.limits.PerAddress
	}
	var refusal error
	switch {
	case a.open[from] >= limit:
		refusal = errAddressFull
	case a.total >= a.limits.Connections:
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

// pace returns how long a listener waits after a connection before it accepts the next.
func (a *admission) pace(ofBrokers bool, now time.Time) time.Duration {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.limits.PerSecond == 0 || ofBrokers && !a.limits.OnlyListener {
		return 0
	}
	if spare := now.Add(-time.Second); a.acceptAt.Before(spare) {
		a.acceptAt = spare
	}
	a.acceptAt = a.acceptAt.Add(time.Second / time.Duration(a.limits.PerSecond))
	return a.acceptAt.Sub(now)
}

// SetLimits ends no connection that is open.
func (s *Server) SetLimits(limits Limits) {
	s.admission.mu.Lock()
	defer s.admission.mu.Unlock()
	s.admission.limits = limits
}
