package broker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"sazava/broker/internal/console"
	"sazava/broker/internal/httpserver"
	"sazava/broker/internal/metrics"
	"sazava/internal/descriptors"
	"sazava/internal/metadata"
	"sazava/internal/security"
	"sazava/internal/trouble"
)

// monitor is what the HTTP server shares with the rest of the node.
type monitor struct {
	// metrics is nil, and counts nothing, while there is no HTTP server.
	metrics *metrics.Metrics
	// fallback is the address to try if none is set, and address the one that was bound.
	fallback, address string

	caughtUp atomic.Bool

	board *trouble.Board
	// stopBoard returns once no condition is being observed. Repeat calls are safe.
	stopBoard func()
}

// HTTPAddr returns the address of the health checks, the metrics and the console, or "" if they are off.
func (b *Broker) HTTPAddr() string { return b.monitor.address }

// serveHTTP starts early, so that probes get an answer while the node waits for its cluster.
func (b *Broker) serveHTTP() error {
	address, chosen := b.monitor.fallback, b.static.IsSet("http.listener")
	if chosen {
		address = b.static.HTTPListener
	}
	if own, _ := b.registryAddress(); address == "" && own == "" {
		return nil
	}
	encryption, err := b.httpTLS()
	if err != nil {
		return err
	}
	b.troubles.HTTPS.Store(encryption)
	limit := descriptors.NewHTTPLimit("http.listener", descriptors.Of(b.static).HTTP, &b.troubles.HTTPFull)
	if err := b.openRegistryDoor(encryption != nil); err != nil {
		return err
	}
	if err := b.serveRegistry(encryption, limit); err != nil || address == "" {
		return err
	}
	socket, err := net.Listen("tcp", address)
	switch {
	case err != nil && chosen:
		return fmt.Errorf("http.listener: %w: free that address, choose another, or set it to off", err)
	case err != nil:
		b.log.Warn().Err(err).Msg("running without health checks, metrics and console: set http.listener to a free address, or to off")
		return nil
	}
	b.monitor.address = socket.Addr().String()
	b.monitor.metrics = metrics.New(metrics.Options{
		NodeID: b.static.NodeID, Names: b.namesInMetrics(), Ready: b.membership, Troubles: b.monitor.board.All,
		Certificates: b.troubles.Certificates, Etcd: b.troubles.Etcd.Load,
	})
	routes := httpserver.Routes{Ready: b.readiness, Stoppable: b.stoppable, Troubles: b.publicTroubles, Metrics: b.monitor.metrics.Handler(), Pprof: b.static.HTTPPprof}
	routes.Limit = limit
	if b.schemas.door != nil {
		routes.Registry = b.schemas.door.Handler(httpserver.RegistryPath)
	}
	if encryption != nil {
		routes.TLS = encryption.Server
	}
	if b.static.HTTPConsole {
		options, err := b.consoleOptions(encryption != nil)
		if err != nil {
			return errors.Join(err, socket.Close())
		}
		options.Writes = b.consoleWrites(socket.Addr(), len(options.Mechanisms) > 0)
		console := console.New(options)
		b.onClose(console.Close)
		routes.Console = console
	}
	b.runUntilClose(func(ctx context.Context) { httpserver.Serve(ctx, socket, routes, b.log) })
	return nil
}

// httpTLS returns nil without a certificate. A key store that nothing else uses may be a leftover, and does not stop the start.
func (b *Broker) httpTLS() (*security.TLS, error) {
	asked, own := b.static.HTTPSecurity()
	if !asked.UsesTLS && !own {
		return nil, nil
	}
	encryption, err := security.NewTLS(asked.TLS, true, b.log.With().Str("listener", "http").Logger())
	if err != nil && own {
		return nil, fmt.Errorf("the http.ssl settings: %w", err)
	} else if err != nil {
		b.log.Warn().Err(err).Msg("serving HTTP without TLS")
	}
	return encryption, nil
}

func (b *Broker) noteExposedLogin(from string) {
	b.troubles.ExposedLogin.Note(time.Now(), "the last came from "+from)
}

func (b *Broker) namesInMetrics() bool {
	if b.static.IsSet("http.metrics.names.enable") {
		return b.static.HTTPMetricNames
	}
	return !isSecured(b.static)
}

// markServing is the last step of Start, and so the first that Close undoes.
func (b *Broker) markServing() {
	if b.static.IsBroker {
		b.monitor.metrics.Watch(metrics.Broker{
			Image: b.image, Settings: b.settings, Dirs: b.store.DescribeDirs, TakeTraffic: b.replicas.TakeTraffic,
			Damage: b.replicas.DamageCounts, Journal: b.store.JournalStats, Cleaner: b.store.CleanerStats,
			Registry: b.schemas.registry, FailedLogins: b.failedLogins, Denials: b.authorizer.Denials, FollowerLags: b.replicas.FollowerLags, Transactions: b.coordinator.OpenTransactions,
			Groups: b.coordinator.SummarizeGroups, Shares: b.coordinator.Shares.Stats,
			Tier: b.tier, Tiered: b.replicas.Tiered,
			Watermarks: func(ctx context.Context, leader int32, partitions []metadata.TopicPartition) map[metadata.TopicPartition]int64 {
				return b.peers.Watermarks(ctx, b.replicas, leader, partitions)
			},
		})
	}
	b.troubles.Serving.Store(true)
	b.onClose(func() {
		b.monitor.stopBoard() // first, or it would log that every trouble is over
		b.troubles.Serving.Store(false)
	})
}
