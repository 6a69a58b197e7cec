package etcdnode

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// A timeless voter has a Raft clock that never ticks, so whatever election it
// holds was hurried.
type timeless struct {
	*Node
	server   *etcdserver.EtcdServer
	election *election
}

func startTimeless(t *testing.T, s *site) timeless {
	n := newBareNode(t, s.settings, s.dir)
	check(t, n.openPort())
	n.onClose(n.stopMember)
	check(t, n.loadSeed())
	cfg := n.memberConfig(s.address())
	// Heartbeats go on, but no follower loses patience within the test.
	cfg.ElectionTicks = 100_000
	for _, voter := range n.candidates() {
		cfg.InitialPeerURLsMap[memberName(voter.ID)] = n.link.urlsOf(voter.Address())
	}
	m, err := n.startMember(cfg)
	check(t, err)
	e := newElection(m.server, n.log)
	n.serveMember(m, e)
	check(t, n.connect())
	return timeless{n, m.server, e}
}

func startTimelessVoters(t *testing.T) (leader timeless, followers []timeless) {
	var all []timeless
	for _, s := range newVoters(t, 3, votersKey) {
		all = append(all, startTimeless(t, s))
	}
	for _, v := range all {
		eventually(t, "the voters are connected", func(context.Context) bool {
			return !slices.ContainsFunc(all, func(peer timeless) bool { return peer != v && !v.election.isConnected(peer.server.MemberID()) })
		})
	}
	// The first votes may be split, or a late one may depose the winner. These voters have no timeout to fall back on.
	// One stands at a time, and gets a whole try for it, since a second would undo a vote that is only slow.
	tries := 0
	eventually(t, "all follow one leader", func(ctx context.Context) bool {
		if !slices.ContainsFunc(all, func(v timeless) bool { return !hasQuorum(ctx, v.server) || v.server.Leader() != all[0].server.Leader() }) {
			return true
		}
		for _, v := range all {
			t.Logf("no leader yet: %v", v.member.Load().raft.Status())
			tell(t.Context(), v.server, raftpb.MsgForgetLeader, anyTerm)
		}
		tries++
		tell(t.Context(), all[tries%len(all)].server, raftpb.MsgHup, anyTerm)
		return false
	})
	i := slices.IndexFunc(all, func(v timeless) bool { return v.server.MemberID() == all[0].server.Leader() })
	return all[i], slices.Concat(all[:i], all[i+1:])
}

func TestLeaderIsReplacedWhenItsConnectionsClose(t *testing.T) {
	leader, followers := startTimelessVoters(t)
	check(t, leader.Close())
	for _, f := range followers {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		_, err := f.Client().Put(ctx, "k", "v")
		cancel()
		if err != nil && !errors.Is(err, rpctypes.ErrTimeoutDueToLeaderFail) {
			t.Fatal(err)
		}
		if now := f.server.Leader(); now == leader.server.MemberID() || now == 0 {
			t.Errorf("the leader is %v", now)
		}
	}
}

func TestLostWriteFailsAtTheNextElection(t *testing.T) {
	leader, followers := startTimelessVoters(t)
	f := followers[0]
	_, err := f.election.failOnNewLeader(t.Context(), new(pb.TxnRequest), nil, func(ctx context.Context, _ any) (any, error) {
		check(t, leader.Close())
		<-ctx.Done()
		return nil, ctx.Err()
	})
	if !errors.Is(err, rpctypes.ErrGRPCTimeoutDueToLeaderFail) {
		t.Errorf("the write gave %v", err)
	}
}

func TestFalseAlarmDeposesNobody(t *testing.T) {
	leader, followers := startTimelessVoters(t)
	term := leader.server.Term()
	for _, f := range followers {
		unconnected := newElection(f.server, zerolog.Nop())
		unconnected.replace(t.Context(), leader.server.MemberID())
		eventually(t, "the follower hears the leader again", func(context.Context) bool { return f.server.Lead() != raft.None })
	}
	_, err := leader.Client().Put(t.Context(), "k", "v")
	check(t, err)
	if leader.server.Term() != term || leader.server.Leader() != leader.server.MemberID() {
		t.Errorf("the term went from %d to %d", term, leader.server.Term())
	}
}

func TestLeadershipIsHandedOver(t *testing.T) {
	leader, _ := startTimelessVoters(t)
	eventually(t, "another member leads", func(context.Context) bool {
		leader.link.handOver(leader.server, leader.listed())
		return leader.server.Leader() != leader.server.MemberID()
	})
}

func TestConnectionsToAHungMemberAreClosed(t *testing.T) {
	t.Parallel()
	hung, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer hung.Close()
	open, n := new(connections), new(Node)
	conn, err := open.dial(t.Context(), hung.Addr().String())
	check(t, err)
	defer conn.Close()
	defer n.Close()
	client, err := n.dial([]string{hung.Addr().String(), inProcess}, func(context.Context, string) (net.Conn, error) { return nil, net.ErrClosed })
	check(t, err)
	n.adoptClient(client)
	n.background(func(ctx context.Context) { open.closeWhenSilent(ctx, client) })
	if _, err := io.ReadAll(conn); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the read gave %v", err)
	}
}

func TestTidyShrinksTheDatabase(t *testing.T) {
	t.Parallel()
	leader := startTimeless(t, newVoters(t, 1, votersKey)[0])
	check(t, leader.member.Load().awaitQuorum(t.Context(), func() {}))
	var revision int64
	for range wasteMin>>20 + 4 {
		put, err := leader.Client().Put(t.Context(), "k", strings.Repeat("v", 1<<20))
		check(t, err)
		revision = put.Header.Revision
	}
	_, err := leader.Client().Compact(t.Context(), revision)
	check(t, err)
	eventually(t, "the database shrinks", func(ctx context.Context) bool {
		// Freed pages are counted only after later commits.
		_, err := leader.Client().Put(ctx, "other", "")
		leader.server.Backend().ForceCommit()
		return err == nil && tidy(leader.server) == nil && leader.server.Backend().Size() < 4<<20
	})
}
