package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"

	"sazava/internal/metadata"
	"sazava/protocol"
	"sazava/protocol/peer"
)

// peerReplyOverheadBytes is room for what a fetch reply holds besides records.
const peerReplyOverheadBytes = 16 << 20

// peers dials other brokers at the addresses in the newest image.
type peers struct{ *Broker }

func (p peers) Dial(ctx context.Context, id int32) (peer.Conn, error) {
	image := p.controller.Latest()
	_, endpoint, ok := locate(image, id, p.static.InterBrokerListener)
	if !ok {
		return nil, fmt.Errorf("broker %d is not registered with a listener named %s", id, p.static.InterBrokerListener)
	}
	if err := p.authentication.noPeerLogin; err != nil {
		return nil, err
	}
	self := p.controller.Registration()
	if self == nil {
		return nil, errors.New("this broker is not registered, so the others would take it for a client")
	}
	var encryption *tls.Config
	if own := p.authentication.listeners[p.static.InterBrokerListener].TLS; own != nil {
		encryption = own.Client(endpoint.Host)
	}
	return protocol.Dial(ctx, protocol.Peer{
		TLS:       encryption,
		Login:     p.authentication.peerLogin,
		Address:   net.JoinHostPort(endpoint.Host, strconv.Itoa(int(endpoint.Port))),
		ClusterID: image.ClusterID,
		NodeID:    id,
		From:      p.static.NodeID,
		Proof:     self.Process,
		// A reply's first batch may pass the fetch limit, and be as large as any request.
		MaxResponseBytes: int(p.static.ReplicaFetchResponseMaxBytes) + int(p.static.SocketRequestMaxBytes) + peerReplyOverheadBytes,
	})
}

// locate returns where a client of the listener finds a broker.
func locate(image *metadata.Image, id int32, listener string) (rack *string, endpoint metadata.Endpoint, ok bool) {
	return addressOf(image.Broker(id), listener)
}

func addressOf(broker *metadata.Broker, listener string) (rack *string, endpoint metadata.Endpoint, ok bool) {
	if broker == nil {
		return nil, endpoint, false
	}
	if broker.Rack != "" {
		rack = &broker.Rack
	}
	endpoint, ok = broker.Endpoint(listener)
	return rack, endpoint, ok
}
