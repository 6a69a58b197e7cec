package etcdnode

import (
	"context"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/raft/v3/raftpb"
)

const (
	// loneAddress is never dialled. Being fixed, it lets the node's host change.
	loneAddress = "localhost:0"
	// A lone member's clock has nothing to time, and each tick wakes the process.
	loneTick          = 300 * time.Millisecond
	loneElectionTicks = 2
)

// startLone runs the only member. It has a port only if it is named as a
// voter, since brokers may then come to it.
func (n *Node) startLone(ctx context.Context, path string) error {
	dir, err := n.openDirectory(path, nil)
	if err != nil {
		return err
	}
	cfg := n.memberConfig(dir, loneAddress)
	cfg.PeerURLs = link{}.urlsOf(loneAddress) // so that TLS can come and go
	cfg.InitialPeerURLsMap[cfg.Name] = cfg.PeerURLs
	cfg.TickMs, cfg.ElectionTicks = uint(loneTick.Milliseconds()), loneElectionTicks
	port, err := n.openLonePort(ctx)
	if err != nil {
		return err
	}
	if port != nil {
		cfg.ClientURLs = n.link.urlsOf(n.settings.Voters[0].Address())
	}
	// A first start that was cut short stored nothing, and may have left a log that names no member.
	if !dir.record.Established {
		if err := dir.reset(); err != nil {
			return err
		}
	}
	server, err := n.startMember(cfg)
	if err != nil {
		return err
	}
	// Raft ignores the order until it has applied its list of members, and once it stands.
	standNow := func() { tell(ctx, server, raftpb.MsgTimeoutNow, anyTerm) }
	if err := n.awaitQuorum(ctx, server, time.Millisecond, standNow); err != nil {
		return err
	}
	if err := dir.establish(""); err != nil {
		return err
	}
	if port != nil {
		port.publish(dir.record)
		n.serveMember(port, server, nil)
	}
	n.lone = server
	n.adoptClient(v3client.New(server))
	return nil
}

func (n *Node) openLonePort(ctx context.Context) (*port, error) {
	s := n.settings
	if len(s.Voters) == 0 {
		return nil, nil
	}
	port, err := n.openPort(nil)
	if err != nil {
		return nil, err
	}
	// Without this check, nodes that all name one bootstrap server would each found a cluster.
	if only := s.Voters[0]; only.ID < 0 && only.Address() != s.AdvertisedControllerListener.Address() {
		_, err = n.findSelf(ctx, port)
	}
	return port, err
}
