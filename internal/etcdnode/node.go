package etcdnode

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/internal/settings"
	"sazava/internal/trouble"
)

// Options configure a Node.
type Options struct {
	Settings *settings.Server
	// Dir holds the member's data, and BackupDir its recent backups. A node that is no controller leaves both alone.
	Dir, BackupDir string
	Logs           Logs
	// Discover, unless nil, takes the place of the settings' voters. It returns the nodes that may be
	// voters, the oldest first, and never waits. The first few become voters.
	Discover func() []settings.Voter
	Logger   zerolog.Logger
	// Refused, unless nil, is told of refusals at the controller port, also while Start waits.
	Refused *trouble.Event
}

// Logs is what a node's log directories say of the metadata that they go with. It is zero if they are new.
type Logs struct {
	ClusterID, StoreID string
	// Revision is the highest that they have seen.
	Revision int64
}

// A Node is one process's access to etcd. It is safe for concurrent use.
type Node struct {
	scope
	options  Options
	settings *settings.Server
	log      zerolog.Logger
	client   *clientv3.Client
	// routing is held to change the client's endpoints and to dial through it, which reads them with no lock of its own.
	routing sync.Mutex
	link    link
	// gate is nil unless this node has a controller port that asks for more than a handshake.
	gate     *gate
	refusals *refusals
	// raftTLS is empty for PLAINTEXT.
	raftTLS transport.TLSInfo
	failed  chan error
	health  atomic.Pointer[Health]
	// endpoints are where the voters were last known to take clients.
	endpoints atomic.Pointer[[]string]
	// portFull notes the connections that the controller listener had no room for.
	portFull trouble.Event
	backups  backups

	// directory is nil on a node that is no controller, and port also on a lone one.
	directory *directory
	port      *port
	// member is nil while the node has no vote and is not about to get one.
	member atomic.Pointer[member]
	// replacing is set between the removal of this node's old member and the adding of its
	// new one, when nothing else says that it is to vote. It belongs to whoever calls tryToEnter.
	replacing bool
}

// Start waits for etcd to have a quorum, until ctx ends, and logs whom it is
// waiting for. Once it has returned, ctx has no effect.
func Start(ctx context.Context, options Options) (*Node, error) {
	n, err := newNode(options)
	if err != nil {
		return nil, err
	}
	switch s := options.Settings; {
	case !s.IsController:
		err = n.startClient(ctx)
	case len(s.Voters) == 0:
		err = n.startLone(ctx)
	default:
		err = n.startVoter(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	if !n.isLone() {
		n.background(n.watchHealth)
	}
	if n.directory != nil && options.BackupDir != "" {
		n.background(n.keepBackups)
	}
	return n, nil
}

func newNode(options Options) (_ *Node, err error) {
	n := &Node{options: options, settings: options.Settings, log: options.Logger, failed: make(chan error, 1)}
	n.refusals = newRefusals(n.log, options.Refused)
	n.endpoints.Store(new([]string))
	if n.link, err = newLink(n.settings, n.log); err != nil {
		return nil, err
	}
	n.onClose(n.link.close)
	return n, cmp.Or(n.checkOwnCertificate(), n.loadProver())
}

// Check returns what Start would refuse in the settings and the files that they name. It changes nothing.
func Check(s *settings.Server) error {
	_, err := newNode(Options{Settings: s, Logger: zerolog.Nop()})
	return err
}

// Client returns the client, which Close closes.
func (n *Node) Client() *clientv3.Client { return n.client }

// PortFull tells when the controller listener last had no room for a connection.
func (n *Node) PortFull() *trouble.Event { return &n.portFull }

// Failed yields the reason if this node's member cannot go on.
func (n *Node) Failed() <-chan error { return n.failed }

// Close hands etcd's leadership over if it can, and returns once all work has
// stopped. It needs no quorum. Repeat calls are safe.
func (n *Node) Close() error { return n.close() }

func (n *Node) adoptClient(client *clientv3.Client) {
	n.client = client
	// An in-process client reports its own cancellation as an error.
	n.onClose(func() { _ = client.Close() })
}

func (n *Node) isLone() bool { return n.directory != nil && n.port == nil }

func (n *Node) isExternal() bool { return len(n.settings.EtcdEndpoints) > 0 }

// candidates returns the listed voters, in the order that all nodes agree on.
func (n *Node) candidates() []settings.Voter {
	if n.options.Discover != nil {
		return n.options.Discover()
	}
	return slices.SortedFunc(slices.Values(n.settings.Voters), func(a, b settings.Voter) int { return cmp.Compare(a.Address(), b.Address()) })
}

// listed returns where the settings say that etcd is.
func (n *Node) listed() (addresses []string) {
	for _, endpoint := range n.settings.EtcdEndpoints {
		addresses = append(addresses, hostOf(endpoint))
	}
	for _, voter := range n.candidates() {
		addresses = append(addresses, voter.Address())
	}
	return addresses
}

// known returns the listed addresses, and then the others at which voters were last seen.
func (n *Node) known() []string {
	known := union(n.listed(), *n.endpoints.Load())
	if n.directory != nil {
		known = union(known, n.directory.read().Members)
	}
	return known
}

func union(first, more []string) []string {
	for _, item := range more {
		if !slices.Contains(first, item) {
			first = append(slices.Clip(first), item)
		}
	}
	return first
}
