package options

import (
	"github.com/rs/zerolog"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/peer"
)

// Replication configures one broker's replicas.
type Replication struct {
	NodeID int32
	// Settings returns the broker's current settings.
	Settings func() *settings.Server
	Peers    peer.Dialer
	// Propose asks for a change of a partition's stored state. It must not
	// block, and calls done at most once, later, on another goroutine.
	Propose func(proposal metadata.Proposal, done func(metadata.Outcome))
	Logger  zerolog.Logger
}
