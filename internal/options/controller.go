package options

import (
	"context"

	"github.com/rs/zerolog"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/peer"
)

// Controller configures a broker's view of the cluster's metadata.
type Controller struct {
	// Client stays the caller's to close, after the controller.
	Client *clientv3.Client
	// OrdersProgress reports whether a member of etcd sends a watch's progress notice only after the events that it covers.
	OrdersProgress func(member uint64) bool
	// Settings are those given at start-up.
	Settings *settings.Server
	// RecordRevision returns once a log directory has durably noted the revision of the broker's bookmark.
	RecordRevision func(context.Context, int64) error
	// Peers is not used before Join.
	Peers  peer.Dialer
	Logger zerolog.Logger
}

// Registration is what a broker tells the cluster about itself.
type Registration struct {
	Endpoints   []metadata.Endpoint
	Rack        string
	DirectoryID string
	IgnoresCase bool
	// CleanStop promises that the logs hold all that they held when the broker was last ready.
	CleanStop bool
	// HighestBrokerEpoch is the last epoch that Apply recorded in the log directory.
	HighestBrokerEpoch int64
	// Apply is called on one goroutine with ever newer images, possibly skipping
	// some, and never before this process has been ready. While the broker
	// registers anew, brokerEpoch is still that of the lost registration.
	Apply func(image *metadata.Image, brokerEpoch int64)
}
