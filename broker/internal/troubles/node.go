// Package troubles lists the states in which a node refuses work or cannot fail over, and observes them.
//
// # Invariants
//
//   - Observing never waits for a disk or the network.
//   - A broker's parts are looked at only while the node is Serving.
package troubles

import (
	"sync/atomic"

	"sazava/broker/internal/api"
	"sazava/broker/internal/logins"
	"sazava/internal/etcdnode"
	"sazava/internal/metadata"
	"sazava/internal/security"
	"sazava/internal/settings"
	"sazava/internal/trouble"
	"sazava/protocol"
)

// A Node is what the conditions look at.
type Node struct {
	Static *settings.Server
	Logins *logins.Logins
	// Etcd is nil until the node has it.
	Etcd atomic.Pointer[etcdnode.Node]
	// HTTPS is nil unless the HTTP port has a certificate.
	HTTPS atomic.Pointer[security.TLS]
	// Serving is set from the end of the start to the beginning of the stop. A broker has set its parts and Server before.
	Serving atomic.Bool
	Parts   api.Parts
	Server  *protocol.Server

	// These are noted where they happen.
	ClientsRefused, HTTPFull, ExposedLogin, Posing, RefusedAtController trouble.Event
	// uncreated has an event for each internal topic, in the order of their table.
	uncreated [len(metadata.InternalTopics)]trouble.Event
}

func (n *Node) image() *metadata.Image { return n.Parts.Controller.Image() }
