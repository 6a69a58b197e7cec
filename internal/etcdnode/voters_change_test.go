package etcdnode

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
)

func TestALoneMemberGrowsInAnyOrder(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"the old node", "the empty nodes"} {
		t.Run(first, func(t *testing.T) {
			t.Parallel()
			lone, v := newSite(t, map[string]string{"node.id": "2"}), newVoters(t, 3, votersKey)
			start(t, lone)
			lone.put(t, "k", "v")
			check(t, lone.Close())
			v[1].dir = lone.dir
			if first == "the old node" {
				start(t, v[1])
				start(t, v[0], v[2])
			} else {
				empty := begin(t, v[0], v[2])
				v[0].awaitLog(t, "waiting for every voter")
				start(t, v[1])
				empty()
			}
			v[0].awaitWhole(t)
			check(t, v[1].Close())
			v[2].has(t, "k", "v")
		})
	}
}

func TestVotersAreRemovedAndAdded(t *testing.T) {
	t.Parallel()
	v := newVoters(t, 3, votersKey)
	start(t, v...)
	leader := v[v[0].awaitWhole(t).LeaderID-1]
	id := leader.Node.settings.NodeID
	others := map[int32][]int32{1: {2, 3}, 2: {1, 3}, 3: {1, 2}}[id]

	// Questions keep coming while it is removed.
	asking, stop := context.WithCancel(t.Context())
	var asker sync.WaitGroup
	asker.Go(func() {
		for asking.Err() == nil {
			_, _ = leader.Members(asking)
		}
	})
	err := leader.RemoveVoter(t.Context(), id)
	stop()
	asker.Wait()
	check(t, err)
	leader.awaitVoters(t, others...)
	leader.put(t, "k", "v")
	check(t, leader.Close())
	start(t, leader)
	if leader.has(t, "k", "v"); leader.WithoutVote() == "" {
		t.Error("a removed voter came back because the settings still list it")
	}

	check(t, v[others[0]-1].AddVoter(t.Context(), id, leader.address()))
	leader.awaitWhole(t)
	eventually(t, "the node knows of its vote", func(context.Context) bool { return leader.WithoutVote() == "" })
}

func TestAChangeThatWouldHarmTheQuorumIsRefused(t *testing.T) {
	t.Parallel()
	v := newVoters(t, 3, votersKey)
	start(t, v...)
	v[0].awaitWhole(t)
	check(t, v[2].Close())
	v[0].put(t, "k", "v")
	for cause, change := range map[string]struct {
		err  error
		code *kerr.Error
	}{
		"would have no quorum":  {v[0].RemoveVoter(t.Context(), 2), kerr.InvalidRequest},
		"is not a voter":        {v[0].RemoveVoter(t.Context(), 9), kerr.VoterNotFound},
		"is a voter already":    {v[0].AddVoter(t.Context(), 2, v[1].address()), kerr.DuplicateVoter},
		"no controller answers": {v[0].AddVoter(t.Context(), 9, freeAddress(t)), kerr.InvalidRequest},
		"is node 2, not 9":      {v[0].AddVoter(t.Context(), 9, v[1].address()), kerr.InvalidRequest},
	} {
		if !errors.Is(change.err, change.code) || !says(change.err, cause) {
			t.Errorf("got %v, want %q", change.err, cause)
		}
	}
	quorum, err := v[0].Members(t.Context())
	if check(t, err); len(quorum.Members) != 3 || quorum.CheckStop(1) == nil || quorum.CheckStop(3) != nil {
		t.Errorf("the quorum is %+v", quorum)
	}
	check(t, v[0].RemoveVoter(t.Context(), 3))
	v[0].awaitVoters(t, 1, 2)
}

func TestAChangeIsNeverJudgedByAnOldListOfVoters(t *testing.T) {
	t.Parallel()
	voters := newVoters(t, 3, votersKey)
	start(t, voters...)
	address := voters[1].address()
	check(t, errors.Join(voters[1].Close(), voters[2].Close()))
	// For all that the survivor knows, the others have removed node 2 and added node 9.
	for _, err := range []error{voters[0].AddVoter(t.Context(), 2, address), voters[0].RemoveVoter(t.Context(), 9)} {
		if !errors.Is(err, kerr.RequestTimedOut) {
			t.Errorf("with no quorum the answer is %v", err)
		}
	}
}

func TestAllVotersMoveToNewAddresses(t *testing.T) {
	t.Parallel()
	old, moved := newVoters(t, 3, votersKey), newVoters(t, 3, votersKey)
	start(t, old...)
	old[0].put(t, "k", "v")
	for i, s := range old {
		check(t, s.Close())
		moved[i].dir = s.dir
	}
	start(t, moved...)
	moved[0].has(t, "k", "v")
	for i, member := range moved[0].awaitWhole(t).Members {
		if member.Address() != moved[i].address() {
			t.Errorf("node %d is stored at %s", member.NodeID, member.Address())
		}
	}
}

// Raft looks for changes of members in the entries that it has not applied, and panics if they are gone.
func TestTheLogIsTrimmedOnlyBehindWhatRaftHasApplied(t *testing.T) {
	t.Parallel()
	n := newBareNode(t, nil, t.TempDir())
	cfg := n.memberConfig(loneAddress)
	cfg.SnapshotCount = 10
	m, err := n.startMember(cfg)
	check(t, err)
	check(t, m.awaitQuorum(t.Context(), func() {}))
	eventually(t, "the log is trimmed", func(ctx context.Context) bool {
		for range 100 {
			_, _ = m.server.Put(ctx, &pb.PutRequest{Key: []byte("k")})
		}
		first, err := m.log.FirstIndex()
		check(t, err)
		if applied := m.raft.Status().Applied; first > 2 && first+catchUpEntries > applied+1 {
			t.Fatalf("the log starts at %d, and Raft has applied %d", first, applied)
		}
		return first > 2
	})
}

func TestAnOnlyVoterNotesAnotherBeforeAdmittingIt(t *testing.T) {
	t.Parallel()
	only := newVoters(t, 1, votersKey)[0]
	start(t, only)
	_, err := only.Client().MemberAddAsLearner(t.Context(), []string{"http://" + freeAddress(t)})
	check(t, err)
	if _, peers := Holds(only.dir); !peers {
		t.Error("after a crash it would take itself for a lone node")
	}
}

func TestALearnerIsAddedAgainWithinTheSecondOfItsRemoval(t *testing.T) {
	t.Parallel()
	v := newVoters(t, 1, votersKey)[0]
	start(t, v)
	address := freeAddress(t)
	for range 3 {
		added, err := v.addLearner(t.Context(), v.Client(), address)
		check(t, err)
		check(t, removeMember(t.Context(), v.Client(), added.Member.ID))
	}
}

func TestAControllerIsAddedUnderItsOwnAddress(t *testing.T) {
	t.Parallel()
	v := newVoters(t, 3, bootstrapKey)
	for _, s := range v {
		s.settings[bootstrapKey] = v[0].address()
	}
	v[2].settings["advertised.listeners"] = "CONTROLLER://" + freeAddress(t)
	start(t, v[0])
	start(t, v[1], v[2])
	if err := v[0].AddVoter(t.Context(), 3, v[2].address()); !says(err, "does not answer there") {
		t.Errorf("a node that advertises a wrong address got %v", err)
	}
	check(t, v[0].AddVoter(t.Context(), 2, strings.Replace(v[1].address(), "127.0.0.1", "localhost", 1)))
	if quorum := v[0].awaitVoters(t, 1, 2); len(quorum.Members) != 2 || !quorum.NeedsAll(2) || quorum.NeedsAll(3) {
		t.Errorf("the quorum is %+v", quorum)
	}
}
