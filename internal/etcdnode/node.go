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
	"go.etcd.io/etcd/server/v3/etcdserver"

	"sazava/internal/settings"
	"sazava/internal/trouble"
)

// Options configure a Node.
type Options struct {
	Settings *settings.Server
	// Dir holds the member's data. A node that runs no member leaves it alone.
	Dir    string
	Logger zerolog.Logger
	// Refused, unless nil, is told of refusals at the controller port, also while Start waits.
	Refused *trouble.Event
}

// A Node is one process's access to etcd. It is safe for concurrent use.
type Node struct {
	settings *settings.Server
	log      zerolog.Logger
	client   *clientv3.Client
	link     link
	// gate is nil unless this node has a controller port that asks for more than a handshake.
	gate     *gate
	refusals *refusals
	// raftTLS is empty for PLAINTEXT.
	raftTLS transport.TLSInfo
	// endpoints are where the members take clients. A lone member has none.
	endpoints []string
	failed    chan error
	// isOldCopy is set once the member is found to have forgotten what it acknowledged.
	isOldCopy atomic.Bool
	// lone is the only member, if it runs here. The health of any other etcd is polled.
	lone   *etcdserver.EtcdServer
	health atomic.Pointer[Health]
	// portFull notes the connections that the controller listener had no room for.
	portFull trouble.Event
	// directory is nil on a node that runs no member.
	directory *directory

	// closers undo the steps of Start, last first.
	closers   []func() error
	closeOnce sync.Once
	closeErr  error
}

// Start waits for etcd to have a quorum, until ctx ends, and logs whom it is
// waiting for. Once it has returned, ctx has no effect.
func Start(ctx context.Context, options Options) (*Node, error) {
	n := &Node{settings: options.Settings, log: options.Logger, failed: make(chan error, 1)}
	n.refusals = newRefusals(n.log, options.Refused)
	var err error
	if n.link, err = newLink(n.settings, n.log); err != nil {
		return nil, err
	}
	n.onClose(n.link.close)
	if err := cmp.Or(n.checkOwnCertificate(), n.loadProver()); err != nil {
		return nil, err
	}
	switch s := options.Settings; {
	case len(s.EtcdEndpoints) > 0:
		err = n.startClient(ctx, s.EtcdEndpoints)
	case !s.IsController:
		err = n.startClient(ctx, addresses(s.Voters))
	case len(s.Voters) <= 1:
		err = n.startLone(ctx, options.Dir)
	default:
		err = n.startVoter(ctx, options.Dir)
	}
	if err == nil && n.lone == nil {
		err = n.watchHealth()
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// Client returns the client, which Close closes.
func (n *Node) Client() *clientv3.Client { return n.client }

// PortFull tells when the controller listener last had no room for a connection.
func (n *Node) PortFull() *trouble.Event { return &n.portFull }

// Failed yields the reason if this node's member stops by itself.
func (n *Node) Failed() <-chan error { return n.failed }

// Close hands etcd's leadership over if it can, and returns once all work has
// stopped. It needs no quorum. Repeat calls are safe.
func (n *Node) Close() error {
	n.closeOnce.Do(func() {
		for _, undo := range slices.Backward(n.closers) {
			n.closeErr = errors.Join(n.closeErr, undo())
		}
	})
	return n.closeErr
}

func (n *Node) onClose(undo func()) {
	n.closers = append(n.closers, func() error { undo(); return nil })
}

// background runs work until Close has undone every later step of Start.
func (n *Node) background(work func(context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() { work(ctx) })
	n.onClose(func() { cancel(); wg.Wait() })
}

func (n *Node) adoptClient(client *clientv3.Client) {
	n.client = client
	// An in-process client reports its own cancellation as an error.
	n.onClose(func() { _ = client.Close() })
}

// addresses returns the voters' addresses in the order that all nodes agree on.
func addresses(voters []settings.Voter) []string {
	all := make([]string, len(voters))
	for i, voter := range voters {
		all[i] = voter.Address()
	}
	slices.Sort(all)
	return all
}
