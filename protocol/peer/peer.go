// Package peer is how the lower packages reach other brokers.
//
// # Invariants
//
//   - A Conn belongs to whoever dialled it and carries one request at a time,
//     so a parked fetch never delays a transaction marker.
//   - After any error a Conn is useless: close it and dial again.
package peer

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Dialer connects to another broker's inter-broker listener. Callers reach
// their own broker by a function call: its advertised address may not route.
type Dialer interface {
	Dial(ctx context.Context, brokerID int32) (Conn, error)
}

// A Conn is one connection to a broker.
type Conn interface {
	// Request sends req at the version set on it. Byte slices in the response, and
	// all of a follower's FetchResponse, are valid until the next call. It returns as soon as ctx ends.
	Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error)
	// AwaitClose returns nil once the other side closes the idle connection,
	// or the error of ctx.
	AwaitClose(ctx context.Context) error
	Close() error
}
