package broker

import (
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"sazava/internal/console"
)

const consoleDialTimeout = 2 * time.Second

// newConsole gives the console addresses, and nothing that the broker proves itself with.
func (b *Broker) newConsole() *console.Console {
	o := console.Options{NodeID: b.static.NodeID, Hosts: slices.Clone(b.static.HTTP.AllowedHosts), Serving: b.checkServing}
	for _, l := range b.listeners {
		o.Hosts = append(o.Hosts, l.advertised.Host)
	}
	i := slices.IndexFunc(b.listeners, func(l listener) bool { return l.advertised.Name == b.static.InterBrokerListener })
	if i < 0 {
		o.Unavailable = errors.New("this node is only a controller: open a broker's console")
		return console.New(o)
	}
	l := b.listeners[i]
	o.Seed = l.advertised.Address()
	o.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == o.Seed { // an advertised address may not route from inside a container
			address = l.socket.Addr().String()
		}
		return (&net.Dialer{Timeout: consoleDialTimeout}).DialContext(ctx, network, address)
	}
	return console.New(o)
}
