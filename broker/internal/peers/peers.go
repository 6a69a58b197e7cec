// Package peers is a broker's way to the other brokers.
//
// # Invariants
//
//   - Each connection proves this broker's current registration, and checks that it has reached the broker meant.
package peers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"

	"sazava/broker/internal/logins"
	"sazava/controller"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol"
	"sazava/protocol/peer"
)

// peerReplyOverheadBytes is room for what a fetch reply holds besides records.
const peerReplyOverheadBytes = 16 << 20

// A Dialer reaches other brokers at the addresses in the newest image.
type Dialer struct {
	Static *settings.Server
	Logins *logins.Logins
	// Controller is set once it has opened, which is before the first Dial.
	Controller *controller.Controller
}

// Dial connects and logs in.
func (p *Dialer) Dial(ctx context.Context, id int32) (peer.Conn, error) {
	image := p.Controller.Latest()
	var endpoint metadata.Endpoint
	broker := image.Broker(id)
	ok := broker != nil
	if ok {
		endpoint, ok = broker.Endpoint(p.Static.InterBrokerListener)
	}
	if !ok {
		return nil, fmt.Errorf("broker %d is not registered with a listener named %s", id, p.Static.InterBrokerListener)
	}
	if err := p.Logins.NoPeer; err != nil {
		return nil, err
	}
	self := p.Controller.Registration()
	if self == nil {
		return nil, errors.New("this broker is not registered, so the others would take it for a client")
	}
	var encryption *tls.Config
	if own := p.Logins.Listeners[p.Static.InterBrokerListener].TLS; own != nil {
		encryption = own.Client(endpoint.Host)
	}
	return protocol.Dial(ctx, protocol.Peer{
		TLS:       encryption,
		Login:     p.Logins.Peer,
		Address:   net.JoinHostPort(endpoint.Host, strconv.Itoa(int(endpoint.Port))),
		ClusterID: image.ClusterID,
		NodeID:    id,
		From:      p.Static.NodeID,
		Proof:     self.Process,
		// A reply's first batch may pass the fetch limit, and be as large as any request.
		MaxResponseBytes: int(p.Static.ReplicaFetchResponseMaxBytes) + int(p.Static.SocketRequestMaxBytes) + peerReplyOverheadBytes,
	})
}
