package protocol

import (
	"net/netip"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/security"
	"sazava/internal/trouble"
	"sazava/protocol/peer"
	"sazava/protocol/spec"
)

// Options configure the server side of connections.
type Options struct {
	// APIs holds the requests that are served, by API key.
	APIs map[int16]spec.API
	// MaxRequestBytes bounds a Produce request. All others have a lower bound.
	MaxRequestBytes int
	// MaxRequestBytesChosen lets a request of that size in, however low HeapBytes is.
	MaxRequestBytesChosen bool
	// HeapBytes is the memory limit that the budgets of requests follow, or 0 for none.
	HeapBytes int64
	// ProduceBudgetBytes bounds the large Produce requests that are being read; 0 or less picks a bound.
	ProduceBudgetBytes int64
	Limits             Limits
	// MaxProbations bounds the connections beyond a limit that may yet turn out to be a broker's; 0 picks a bound.
	MaxProbations int
	// LimitReached, unless nil, notes each connection that a limit or a want of descriptors turns away.
	LimitReached *trouble.Event
	// IdleTimeout closes a connection that neither sends nor takes bytes.
	IdleTimeout time.Duration
	// PeerListener is the listener on which other brokers connect.
	PeerListener string
	// MayBePeer, unless nil, is asked about a client there that calls itself a broker.
	MayBePeer func(principal string, address netip.Addr, claim peer.Claim) bool
	// Security holds the listeners that are not PLAINTEXT, by name.
	Security map[string]security.Listener
	// Sessions, unless nil, ends the connections of users whose credentials change.
	Sessions *security.Sessions
	// LoginTimeout bounds a TLS handshake and a SASL login together.
	LoginTimeout time.Duration
	Logger       zerolog.Logger
}

// Limits bound the connections of clients, and can change while they are served.
type Limits struct {
	Connections, PerAddress int
	// ByAddress replaces PerAddress for some addresses.
	ByAddress map[netip.Addr]int
	// PerSecond, unless 0, paces accepting. The brokers' listener is exempt unless it is the OnlyListener.
	PerSecond    int
	OnlyListener bool
}
