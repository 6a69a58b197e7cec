package controller

import (
	"context"

	"github.com/rs/zerolog"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/moves"
	"sazava/internal/settings"
	"sazava/protocol/peer"
)

// Options configure a broker's view of the cluster's metadata.
type Options struct {
	// Client stays the caller's to close, after the controller.
	Client *clientv3.Client
	// OrdersProgress reports whether a member of etcd sends a watch's progress notice only after the events that it covers.
	OrdersProgress func(member uint64) bool
	// Settings are those given at start-up.
	Settings *settings.Server
	// RecordRevision returns once a log directory has durably noted the revision of the broker's bookmark.
	RecordRevision func(context.Context, int64) error
	// Sizes asks every ready broker for the sizes of its logs and its room, and reports whether all have answered.
	Sizes func(context.Context) (moves.Usage, bool)
	// Peers is not used before Join.
	Peers  peer.Dialer
	Logger zerolog.Logger
}
