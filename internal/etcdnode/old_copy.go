package etcdnode

import (
	"context"
	"fmt"
	"sync/atomic"

	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// An oldCopyGuard stops a member whose log lacks entries that it once acknowledged.
// The leader would never send those again, and Raft panics at its first heartbeat.
type oldCopyGuard struct {
	*etcdserver.EtcdServer
	log *raft.MemoryStorage
	// found is set to have the member stopped.
	found *atomic.Bool
}

// Process relies on a heartbeat committing no more than this member has acknowledged, which it does only from its log.
func (g oldCopyGuard) Process(ctx context.Context, m *raftpb.Message) error {
	if m.GetType() == raftpb.MsgHeartbeat && m.GetTo() == uint64(g.MemberID()) {
		if last, err := g.log.LastIndex(); err == nil && m.GetCommit() > last {
			g.found.Store(true)
		}
	}
	if g.found.Load() {
		return nil // It has forgotten its votes too.
	}
	return g.EtcdServer.Process(ctx, m)
}

func oldCopy(path string) error {
	return fmt.Errorf("the metadata is an old copy: %q lacks writes that this voter has acknowledged to the others: "+
		"put the newer one back, or delete that folder, and this node will copy the metadata from them", path)
}
