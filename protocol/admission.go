package protocol

import (
	"errors"
	"net/netip"
	"sync"
	"time"

	"sazava/internal/options"
)

const (
	// A connection beyond a limit may be a broker's, and gets this long to say so.
	probationTime = 10 * time.Second
	probationsMax = 256
)

var (
	errFull        = errors.New("the broker is at max.connections")
	errAddressFull = errors.New("its address is at max.connections.per.ip")
)

// An admission counts the connections of clients.
type admission struct {
	limit, addressLimit int
	overrides           map[netip.Addr]int

	mu    sync.Mutex
	total int
	open  map[netip.Addr]int
	// probations is a ring in which the newest ends the oldest, so that silent clients cannot keep a broker out.
	probations [probationsMax]*time.Timer
	next       int
}

func newAdmission(opts options.Protocol) *admission {
	return &admission{
		limit: opts.MaxConnections, addressLimit: opts.MaxConnectionsPerAddress,
		overrides: opts.MaxConnectionsByAddress, open: map[netip.Addr]int{},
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
func (a *admission) enter(from netip.Addr, mayBePeer bool, abort func(error)) pass {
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
	a.probations[a.next], a.next = timer, (a.next+1)%probationsMax
	return pass{refusal, func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		timer.Stop()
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
