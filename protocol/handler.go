package protocol

import (
	"context"
	"net/netip"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/wake"
	"sazava/protocol/records"
)

// A Call says who sent the request that is being handled.
type Call struct {
	ClientID   string
	RemoteAddr netip.AddrPort
	LocalAddr  netip.AddrPort
	Listener   string
	// Opened is when the connection was accepted.
	Opened time.Time
	// Principal is who the connection has proved to be, such as User:alice.
	Principal string

	proof string
}

// A Handler serves the requests of one connection, one at a time.
type Handler interface {
	// Handle may block until ctx ends. It must not keep req, nor the bytes in
	// it. An error closes the connection.
	Handle(ctx context.Context, req kmsg.Request) (Reply, error)
	// Close is the last call.
	Close()
}

// A Reply has at most one of Message, Fetched and Pending. The zero Reply sends nothing.
type Reply struct {
	Message kmsg.Response
	// Records, for a ShareFetch, holds those of each partition in Message. They are released once they have been sent.
	Records []records.Region

	// Fetched is released once it has been sent. Leaders holds the addresses of the leaders that it names.
	Fetched *records.Fetched
	Leaders []kmsg.FetchResponseBroker

	Pending Pending

	// Throttle is for how long the connection is not read: after the reply, or before it with ThrottleFirst.
	Throttle      time.Duration
	ThrottleFirst bool
}

// Pending is the reply to a Produce whose records may not be safe yet.
type Pending interface {
	// Poll returns the reply, or nil after arranging for changed to be
	// notified. From the deadline on it always returns the reply.
	Poll(changed wake.Signal, now time.Time) kmsg.Response
	Deadline() time.Time
	// Release is the last call, after which the reply is no longer read.
	Release(changed wake.Signal)
}
