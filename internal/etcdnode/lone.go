package etcdnode

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
)

const (
	// loneAddress is never dialled.
	loneAddress = "localhost:0"
	// A lone member's clock has nothing to time, and each tick wakes the process.
	loneTick          = 300 * time.Millisecond
	loneElectionTicks = 2
)

// startLone runs the only member, with no port.
func (n *Node) startLone(ctx context.Context) error {
	if err := n.openDirectory(); err != nil {
		return err
	}
	if stored := n.directory.read(); stored.hasPeers() {
		return fmt.Errorf("the metadata in %q is shared with the voters %q, and the settings name none: set controller.quorum.voters",
			n.directory.path, strings.Join(union(stored.Members, stored.Voters), ","))
	}
	n.onClose(n.stopMember)
	if err := n.runLone(ctx); err != nil {
		return err
	}
	m := n.member.Load()
	n.adoptClient(v3client.New(m.server))
	n.background(func(ctx context.Context) {
		if err := m.awaitEnd(ctx); ctx.Err() == nil {
			offer(n.failed, err)
		}
	})
	return n.dropSeed()
}

func (n *Node) runLone(ctx context.Context) error {
	if n.directory.read().Established {
		if m, err := n.reopenMember(n.memberConfig(loneAddress)); err != nil {
			return err
		} else if m != nil {
			return errors.Join(m.awaitQuorum(ctx, func() {}), n.recordVoters(m.addresses))
		}
	}
	if err := n.loadSeed(); err != nil {
		return err
	}
	return n.foundAlone(ctx, loneAddress)
}
