package api

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/broker/internal/console"
	"sazava/broker/internal/reach"
	"sazava/internal/health"
	"sazava/internal/settings"
	"sazava/protocol"
)

// An Advertiser keeps clients from being sent to addresses that they cannot use.
type Advertiser struct {
	node   reach.Node
	static *settings.Server
	log    zerolog.Logger
	// advised holds an adviceKey for each line logged, so at most three a listener.
	advised sync.Map
}

type adviceKey struct {
	listener string
	origin   reach.Origin
}

// NewAdvertiser takes what each listener advertises, with its port, and the prefix of the settings' variables.
func NewAdvertiser(static *settings.Server, advertised []settings.Listener, variables string, log zerolog.Logger) (_ *Advertiser, err error) {
	a := &Advertiser{static: static, log: log}
	node := &a.node
	node.Variables = variables
	if node.OwnName, err = os.Hostname(); err != nil {
		return nil, err
	}
	if a.static.ContainerNetwork == settings.BridgeNetwork {
		if node.Place, err = reach.Survey(); err != nil {
			return nil, fmt.Errorf("finding this container's networks: %w", err)
		}
	}
	if a.inContainer() {
		node.OwnName = reach.LastingName(node.OwnName, a.static)
	} else {
		node.Variables = ""
	}
	node.Controllers = a.static.ControllerListeners()
	for i, l := range advertised {
		node.Listeners = append(node.Listeners, reach.Listener{
			Bound: a.static.Listeners[i], Advertised: l, Protocol: a.static.Protocol(l.Name),
		})
	}
	return a, nil
}

func (a *Advertiser) inContainer() bool {
	return a.static.ContainerNetwork == settings.BridgeNetwork || a.static.ContainerNetwork == settings.RoutedNetwork
}

// direct sees each reply that tells a client where to go.
func (a *Advertiser) direct(call *protocol.Call, reply kmsg.Response, readvertised []settings.Listener) {
	switch resp := reply.(type) {
	case *kmsg.MetadataResponse:
		for i := range resp.Brokers {
			a.directTo(call, resp.Brokers[i].NodeID, &resp.Brokers[i].Host, &resp.Brokers[i].Port, readvertised)
		}
	case *kmsg.DescribeClusterResponse:
		for i := range resp.Brokers {
			a.directTo(call, resp.Brokers[i].NodeID, &resp.Brokers[i].Host, &resp.Brokers[i].Port, readvertised)
		}
	case *kmsg.FindCoordinatorResponse:
		a.directTo(call, resp.NodeID, &resp.Host, &resp.Port, readvertised)
		for i := range resp.Coordinators {
			a.directTo(call, resp.Coordinators[i].NodeID, &resp.Coordinators[i].Host, &resp.Coordinators[i].Port, readvertised)
		}
	}
}

// directTo judges only this broker's own address, since it knows only its own network.
func (a *Advertiser) directTo(call *protocol.Call, id int32, host *string, port *int32, readvertised []settings.Listener) {
	g := &a.node
	i := slices.IndexFunc(g.Listeners, func(l reach.Listener) bool { return l.Bound.Name == call.Listener })
	if id != a.static.NodeID || *host == "" || i < 0 {
		return
	}
	for _, l := range readvertised {
		if l.Name == call.Listener {
			*host, *port = cmp.Or(l.Host, *host), cmp.Or(l.Port, *port)
			return
		}
	}
	local, remote := call.LocalAddr.Addr(), call.RemoteAddr.Addr()
	if a.followsClients(g.Listeners[i]) {
		*host = g.Place.Host(local, remote)
		return
	}
	if call.ClientID == health.ClientID || call.ClientID == console.ClientID {
		return // they dial the listener, whatever it advertises
	}
	origin := g.Place.Origin(local, remote)
	if _, done := a.advised.LoadOrStore(adviceKey{call.Listener, origin}, true); done {
		return
	}
	if advice := g.Advice(g.Listeners[i], origin); advice != "" {
		a.log.Warn().Str("listener", call.Listener).Stringer("remote", call.RemoteAddr).Str("client_id", call.ClientID).Msg(advice)
	}
}

// followsClients leaves TLS out, whose certificates vouch for names.
func (a *Advertiser) followsClients(l reach.Listener) bool {
	return a.inContainer() && !a.static.IsSet("advertised.listeners") && l.Bound.OnEveryInterface() &&
		!strings.HasSuffix(l.Protocol, "SSL") && len(a.static.Voters) <= 1 && len(a.static.EtcdEndpoints) == 0
}
