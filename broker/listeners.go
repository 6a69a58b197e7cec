package broker

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"sazava/broker/internal/logins"
	"sazava/internal/descriptors"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol"
)

type listener struct {
	socket     *net.TCPListener
	advertised settings.Listener
}

// listen takes the ports before anything is written. Clients wait in the backlog until serve.
func (b *Broker) listen(ctx context.Context) (err error) {
	if b.addressLimits, err = resolveLimits(ctx, b.static.MaxConnectionsPerIPOverrides); err != nil {
		return err
	}
	for i, bind := range b.static.Listeners {
		socket, err := listenTCP(bind.Address())
		if err != nil {
			return fmt.Errorf("listener %s: %w: free that address, or choose another in listeners", bind.Name, err)
		}
		b.onClose(func() { _ = socket.Close() }) // serve closes it first, if it gets that far
		advertised := b.static.AdvertisedListeners[i]
		if bound, ok := socket.Addr().(*net.TCPAddr); ok && advertised.Port == 0 {
			advertised.Port = int32(bound.Port)
		}
		b.listeners = append(b.listeners, listener{socket, advertised})
	}
	return nil
}

func resolveLimits(ctx context.Context, limits []settings.HostLimit) (map[netip.Addr]int, error) {
	byAddress := map[netip.Addr]int{}
	for _, limit := range limits {
		addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", limit.Host)
		if err != nil {
			return nil, fmt.Errorf("max.connections.per.ip.overrides: %w", err)
		}
		for _, address := range addresses {
			byAddress[address.Unmap()] = limit.Connections
		}
	}
	return byAddress, nil
}

func listenTCP(address string) (*net.TCPListener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	return net.ListenTCP("tcp", resolved)
}

func (b *Broker) advertised() (advertised []settings.Listener) {
	for _, l := range b.listeners {
		advertised = append(advertised, l.advertised)
	}
	return advertised
}

func (b *Broker) endpoints() []metadata.Endpoint {
	var endpoints []metadata.Endpoint
	for _, l := range b.listeners {
		endpoints = append(endpoints, metadata.Endpoint{Listener: l.advertised.Name, Host: l.advertised.Host, Port: l.advertised.Port})
	}
	return endpoints
}

func (b *Broker) serve() {
	shares := descriptors.Of(b.static)
	if b.static.IsSet("max.connections") && shares.Clients < int(b.static.MaxConnections) {
		b.log.Warn().Int("open_files", shares.Limit).Int("connections", shares.Clients).
			Msg("the limit of open files leaves room for fewer connections than max.connections: raise ulimit -n")
	}
	server := protocol.NewServer(protocol.Options{
		APIs:                  b.api.APIs(),
		MaxRequestBytes:       int(b.static.SocketRequestMaxBytes),
		MaxRequestBytesChosen: b.static.IsSet("socket.request.max.bytes"),
		HeapBytes:             heapLimit(),
		ProduceBudgetBytes:    b.static.QueuedMaxRequestBytes,
		Limits:                b.limits(b.settings()),
		MaxProbations:         shares.Probations,
		LimitReached:          &b.troubles.ClientsRefused,
		IdleTimeout:           b.static.ConnectionsMaxIdle,
		PeerListener:          b.static.InterBrokerListener,
		MayBePeer:             b.api.MayBePeer,
		Security:              b.logins.Listeners,
		Sessions:              &b.logins.Sessions,
		LoginTimeout:          logins.Timeout,
		Logger:                b.log,
	}, b.api.Connect)
	b.troubles.Server = server
	b.useStores(b.settings())
	b.runUntilClose(func(ctx context.Context) { b.followSettings(ctx, server) })
	for _, l := range b.listeners {
		b.runUntilClose(func(ctx context.Context) { server.Serve(ctx, l.advertised.Name, l.socket) })
	}
}
