package descriptors

import (
	"math"
	"net"
	"net/http"
	"testing"
	"time"

	"sazava/internal/trouble"
)

func TestSharesLeaveRoomForEtcdAndPeers(t *testing.T) {
	for _, limit := range []int{256, 1024, 4096, 10240, 65536, 1 << 20, math.MaxInt32} {
		usual := divide(limit)
		for _, s := range []Shares{usual, usual.withClients(0), usual.withClients(usual.Clients + 50), usual.withClients(math.MaxInt32)} {
			if left := limit - s.Files - s.Clients - s.Probations - s.HTTP - s.ControllerPort; left < 64 || s.Files < min(limit/8, filesMax/4) {
				t.Errorf("%+v leaves %d", s, left)
			}
		}
		for _, wanted := range []int{0, 5, usual.Clients + 50} {
			if got := usual.withClients(wanted).Clients; got != wanted {
				t.Errorf("max.connections=%d gives %d under a limit of %d", wanted, got, limit)
			}
		}
	}
	if got, want := divide(1024), (Shares{Limit: 1024, Files: 512, Clients: 256, Probations: 32, HTTP: 32, ControllerPort: 64}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

type namedConn struct {
	net.Conn
	name   string
	closed *string
}

func (c *namedConn) Close() error {
	*c.closed += c.name
	return nil
}

func TestANewcomerReplacesTheIdlestConnectionAndNeverABusyOne(t *testing.T) {
	var reached trouble.Event
	var closed string
	limit, conns := NewHTTPLimit("the port", 3, &reached), map[string]net.Conn{}
	for i, step := range []struct {
		name   string
		state  http.ConnState
		closed string
	}{
		{"a", http.StateNew, ""}, {"a", http.StateIdle, ""}, {"b", http.StateNew, ""}, {"c", http.StateNew, ""},
		{"d", http.StateNew, "b"}, {"b", http.StateActive, "b"}, {"c", http.StateActive, "b"}, {"d", http.StateActive, "b"},
		{"e", http.StateNew, "ba"}, {"e", http.StateActive, "ba"},
		{"f", http.StateNew, "baf"}, {"c", http.StateClosed, "baf"}, {"g", http.StateNew, "baf"},
	} {
		if conns[step.name] == nil {
			conns[step.name] = &namedConn{name: step.name, closed: &closed}
		}
		limit.ConnState(conns[step.name], step.state)
		if reported := reached.Observe(time.Now()) != ""; closed != step.closed || reported != (closed != "") {
			t.Fatalf("after step %d, %q are closed, want %q; reported: %t", i, closed, step.closed, reported)
		}
	}
}
