package broker

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"sazava/broker/internal/api"
	"sazava/broker/internal/logins"
	"sazava/broker/internal/peers"
	"sazava/broker/internal/troubles"
	"sazava/controller"
	"sazava/coordinator"
	"sazava/internal/discovery"
	"sazava/internal/etcdnode"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
	"sazava/replication"
	"sazava/storage"
	"sazava/storage/tier"
)

// Config says where a node's settings come from. They carry Kafka's names, and
// a later field wins over an earlier one. The zero Config is a lone broker on
// localhost:9092 that logs nothing.
type Config struct {
	// File is the path of a server.properties.
	File string
	// Environ is in the form of os.Environ. Its KAFKA_* variables are settings.
	Environ []string
	// Overrides are key=value pairs.
	Overrides []string
	Settings  map[string]string

	// DefaultHTTPListener, unless empty, stands in for an http.listener that is
	// not set. If it is taken, the node only warns.
	DefaultHTTPListener string
	// DefaultRegistryListener does the same for schema.registry.listener.
	DefaultRegistryListener string

	Logger zerolog.Logger
	// SetLogLevel, unless nil, is told log.level at the start and whenever it changes. Otherwise Logger gets the level of the start.
	SetLogLevel func(zerolog.Level)
}

// A Broker is a running node.
type Broker struct {
	log       zerolog.Logger
	static    *settings.Server
	effective atomic.Pointer[settings.Server]
	// applied belongs to the goroutine that calls apply.
	applied      applied
	reconfigured wake.Signal
	setLogLevel  func(zerolog.Level)
	// directory is nil unless the node finds the others through ZooKeeper.
	directory *discovery.Directory

	store       *storage.Store
	etcd        *etcdnode.Node
	controller  *controller.Controller
	replicas    *replication.Manager
	coordinator *coordinator.Coordinator
	// tier is nil without an object store. Repeat calls of stopTier are safe.
	tier     *tier.Tier
	stopTier func()

	logins     *logins.Logins
	peers      *peers.Dialer
	authorizer *api.Authorizer
	advertiser *api.Advertiser
	api        *api.Server

	listeners     []listener
	addressLimits map[netip.Addr]int

	monitor  monitor
	schemas  schemas
	troubles troubles.Node

	failed chan error
	// closers undo the steps of Start, last first.
	closers   []func() error
	closeOnce sync.Once
	closeErr  error
}

// Start returns once the node serves. A node of a cluster waits for enough of
// the others, until ctx ends. Once Start has returned, ctx has no effect.
func Start(ctx context.Context, config Config) (*Broker, error) {
	static, warnings, err := config.load(nil)
	if err != nil {
		return nil, err
	}
	b := &Broker{log: config.Logger, static: static, failed: make(chan error, 1), setLogLevel: config.SetLogLevel, reconfigured: wake.NewSignal()}
	if static.IsSet("log.level") && b.setLogLevel != nil {
		b.setLogLevel(static.LogLevel)
	} else if static.IsSet("log.level") {
		b.log = b.log.Level(static.LogLevel)
	}
	for _, warning := range warnings {
		b.log.Warn().Msg(warning)
	}
	if static.Discovers() {
		if err := b.discover(ctx, config); err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	b.effective.Store(b.static)
	b.monitor.fallback, b.schemas.fallback = config.DefaultHTTPListener, config.DefaultRegistryListener
	if err := b.start(ctx, settings.VariablePrefix(config.Environ)); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

// Addr returns the host and port that the first listener advertises, or "" on
// a node that is only a controller.
func (b *Broker) Addr() string {
	if len(b.listeners) == 0 {
		return ""
	}
	return b.listeners[0].advertised.Address()
}

// NodeID returns the node's id, which may have come from ZooKeeper.
func (b *Broker) NodeID() int32 { return b.static.NodeID }

// Failed yields the reason why the node cannot go on. Call Close after that.
func (b *Broker) Failed() <-chan error { return b.failed }

// Close hands leadership over, flushes the logs, and returns once all work has
// stopped. Repeat calls are safe.
func (b *Broker) Close() error {
	b.closeOnce.Do(func() {
		for _, undo := range slices.Backward(b.closers) {
			b.closeErr = errors.Join(b.closeErr, undo())
		}
	})
	return b.closeErr
}

func (b *Broker) settings() *settings.Server { return b.effective.Load() }

func (b *Broker) image() *metadata.Image { return b.controller.Image() }
