package descriptors

import (
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"sazava/internal/trouble"
)

// An HTTPLimit bounds the connections of one HTTP server. At the bound a newcomer
// takes the place of a connection with no request at work, so that a crowd of
// idle ones keeps out neither a probe nor a voter.
type HTTPLimit struct {
	limit   int
	reached *trouble.Event
	detail  string

	mu   sync.Mutex
	open map[net.Conn]activity
	// changes orders the connections' changes of state.
	changes uint64
}

type activity struct {
	state http.ConnState
	since uint64
}

// yieldsBefore puts those that have never asked anything first, and then the longest idle.
func (a activity) yieldsBefore(b activity) bool {
	if a.state != b.state {
		return a.state == http.StateNew
	}
	return a.since < b.since
}

// NewHTTPLimit returns a limit that notes in reached each connection that it closes.
func NewHTTPLimit(port string, limit int, reached *trouble.Event) *HTTPLimit {
	return &HTTPLimit{limit: limit, reached: reached, detail: fmt.Sprintf("%s has its %d connections", port, limit), open: map[net.Conn]activity{}}
}

// ConnState is the server's hook of that name. The server calls it for a new
// connection before it accepts the next, so the bound holds in a burst too.
func (l *HTTPLimit) ConnState(conn net.Conn, state http.ConnState) {
	surplus := l.track(conn, state)
	if surplus == nil {
		return
	}
	l.reached.Note(time.Now(), l.detail)
	// TLS would wait to say goodbye.
	if encrypted, ok := surplus.(interface{ NetConn() net.Conn }); ok {
		surplus = encrypted.NetConn()
	}
	_ = surplus.Close()
}

// track returns the connection that must go, if any.
func (l *HTTPLimit) track(conn net.Conn, state http.ConnState) (surplus net.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, known := l.open[conn]
	switch {
	case state == http.StateClosed || state == http.StateHijacked:
		delete(l.open, conn)
		return nil
	case state != http.StateNew && !known:
		return nil // it has been closed here, and the server has yet to notice
	case state == http.StateNew && len(l.open) >= l.limit:
		if surplus = l.idlest(); surplus == nil {
			return conn
		}
		delete(l.open, surplus)
	}
	l.changes++
	l.open[conn] = activity{state, l.changes}
	return surplus
}

func (l *HTTPLimit) idlest() (idlest net.Conn) {
	var best activity
	for conn, a := range l.open {
		if a.state != http.StateActive && (idlest == nil || a.yieldsBefore(best)) {
			idlest, best = conn, a
		}
	}
	return idlest
}
