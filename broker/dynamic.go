package broker

import (
	"context"
	"slices"
	"time"

	"sazava/internal/descriptors"
	"sazava/internal/settings"
	"sazava/protocol"
)

// resolveTimeout bounds the look-ups of the names in max.connections.per.ip.overrides.
const resolveTimeout = 5 * time.Second

// followSettings passes run-time settings on to the parts that do not ask for them each time. That may read files and look names up, so apply cannot.
func (b *Broker) followSettings(ctx context.Context, server *protocol.Server) {
	for applied := b.static; ; {
		current := b.settings()
		if b.setLogLevel != nil && (current.IsSet("log.level") || applied.IsSet("log.level")) {
			b.setLogLevel(current.LogLevel)
		}
		if !slices.Equal(current.MaxConnectionsPerIPOverrides, applied.MaxConnectionsPerIPOverrides) {
			b.resolveAgain(ctx, current)
		}
		server.SetLimits(b.limits(current))
		b.useStores(current)
		if !slices.Equal(current.Readvertised(), applied.Readvertised()) {
			b.log.Log().Msg(settings.ReadvertisedMessage)
		}
		applied = current
		select {
		case <-b.reconfigured:
		case <-ctx.Done():
			return
		}
	}
}

// useStores also reaches the ports that borrow a listener's certificate, which would otherwise keep the old one until it expires.
func (b *Broker) useStores(current *settings.Server) {
	b.logins.UseStores(current)
	b.etcd.UseStores(current)
	if https := b.troubles.HTTPS.Load(); https != nil {
		asked, _ := current.HTTPSecurity()
		https.UseStores(asked.TLS)
	}
}

func (b *Broker) resolveAgain(ctx context.Context, current *settings.Server) {
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	if resolved, err := resolveLimits(ctx, current.MaxConnectionsPerIPOverrides); err != nil {
		b.log.Error().Err(err).Msg("keeping the old limits")
	} else {
		b.addressLimits = resolved
	}
}

func (b *Broker) limits(current *settings.Server) protocol.Limits {
	limits := protocol.Limits{
		Connections: descriptors.Of(current).Clients, PerAddress: int(current.MaxConnectionsPerIP), ByAddress: b.addressLimits,
		OnlyListener: len(b.listeners) == 1,
	}
	if current.IsSet("max.connection.creation.rate") {
		limits.PerSecond = max(int(current.MaxConnectionCreationRate), 1)
	}
	return limits
}
