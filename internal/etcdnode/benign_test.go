package etcdnode

import (
	"testing"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

func TestStandingBetweenCompactionAndAdvanceDoesNotPanic(t *testing.T) {
	storage, logger := raft.NewMemoryStorage(), etcdserver.NewRaftLoggerZap(etcdLogger(zerolog.Nop()))
	node, err := raft.NewRawNode(&raft.Config{
		ID: 1, ElectionTick: electionTicks, HeartbeatTick: 1, Storage: storage, MaxInflightMsgs: 1, MaxSizePerMsg: 1 << 20, PreVote: true, Logger: logger,
	})
	check(t, err)
	check(t, node.Bootstrap([]raft.Peer{{ID: 1}, {ID: 2}, {ID: 3}}))
	ready := node.Ready()
	check(t, storage.Append(ready.Entries))
	// Raft now knows the entries to be stored, but not to be applied.
	check(t, node.Step(&raftpb.Message{
		Type: new(raftpb.MsgStorageAppendResp), From: new(raft.LocalAppendThread), Term: new(uint64(1)), LogTerm: new(uint64(1)), Index: new(uint64(3)),
	}))
	check(t, storage.Compact(1))
	check(t, node.Campaign())
	if state := node.Status().RaftState; state != raft.StatePreCandidate {
		t.Errorf("the member is %s", state)
	}

	defer func() {
		if recover() == nil {
			t.Error("another broken invariant was passed over")
		}
	}()
	logger.Panicf("tocommit is out of range")
}
