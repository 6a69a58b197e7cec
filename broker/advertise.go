package broker

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/broker/internal/console"
	"sazava/broker/internal/reach"
	"sazava/internal/health"
	"sazava/internal/settings"
	"sazava/protocol"
)

// A guide keeps clients from being sent to addresses that they cannot use.
type guide struct {
	reach.Node
	// advised holds an adviceKey for each line logged, so at most three a listener.
	advised sync.Map
}

type adviceKey struct {
	listener string
	origin   reach.Origin
}

// survey runs once the listeners have their ports.
func (b *Broker) survey() (err error) {
	node := &b.guide.Node
	if node.OwnName, err = os.Hostname(); err != nil {
		return err
	}
	if b.static.ContainerNetwork == settings.BridgeNetwork {
		if node.Place, err = reach.Survey(); err != nil {
			return fmt.Errorf("finding this container's networks: %w", err)
		}
	}
	if b.inContainer() {
		node.OwnName = reach.LastingName(node.OwnName, b.static)
	} else {
		node.Variables = ""
	}
	node.Controllers = b.static.ControllerListeners()
	for i, l := range b.listeners {
		node.Listeners = append(node.Listeners, reach.Listener{
			Bound: b.static.Listeners[i], Advertised: l.advertised, Protocol: b.static.Protocol(l.advertised.Name),
		})
	}
	return nil
}

func (b *Broker) inContainer() bool {
	return b.static.ContainerNetwork == settings.BridgeNetwork || b.static.ContainerNetwork == settings.RoutedNetwork
}

// direct sees each reply that tells a client where to go.
func (b *Broker) direct(call *protocol.Call, reply kmsg.Response) {
	switch resp := reply.(type) {
	case *kmsg.ApiVersionsResponse:
		// The one request that needs no login, so a health check is turned away here.
		if call.ClientID == health.ClientID && !b.declared.Load() {
			resp.ErrorCode = kerr.BrokerNotAvailable.Code
		}
	case *kmsg.MetadataResponse:
		for i := range resp.Brokers {
			b.directTo(call, resp.Brokers[i].NodeID, &resp.Brokers[i].Host)
		}
	case *kmsg.DescribeClusterResponse:
		for i := range resp.Brokers {
			b.directTo(call, resp.Brokers[i].NodeID, &resp.Brokers[i].Host)
		}
	case *kmsg.FindCoordinatorResponse:
		b.directTo(call, resp.NodeID, &resp.Host)
		for i := range resp.Coordinators {
			b.directTo(call, resp.Coordinators[i].NodeID, &resp.Coordinators[i].Host)
		}
	}
}

// directTo judges only this broker's own address, since it knows only its own network.
func (b *Broker) directTo(call *protocol.Call, id int32, host *string) {
	g := &b.guide
	i := slices.IndexFunc(g.Listeners, func(l reach.Listener) bool { return l.Bound.Name == call.Listener })
	if id != b.static.NodeID || *host == "" || i < 0 {
		return
	}
	local, remote := call.LocalAddr.Addr(), call.RemoteAddr.Addr()
	if b.followsClients(g.Listeners[i]) {
		*host = g.Place.Host(local, remote)
		return
	}
	if call.ClientID == health.ClientID || call.ClientID == console.ClientID {
		return // they dial the listener, whatever it advertises
	}
	origin := g.Place.Origin(local, remote)
	if _, done := g.advised.LoadOrStore(adviceKey{call.Listener, origin}, true); done {
		return
	}
	if advice := g.Advice(g.Listeners[i], origin); advice != "" {
		b.log.Warn().Str("listener", call.Listener).Stringer("remote", call.RemoteAddr).Str("client_id", call.ClientID).Msg(advice)
	}
}

// followsClients leaves TLS out, whose certificates vouch for names.
func (b *Broker) followsClients(l reach.Listener) bool {
	return b.inContainer() && !b.static.IsSet("advertised.listeners") && l.Bound.OnEveryInterface() &&
		!strings.HasSuffix(l.Protocol, "SSL") && len(b.static.Voters) <= 1 && len(b.static.EtcdEndpoints) == 0
}
