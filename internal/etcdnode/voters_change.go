package etcdnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/internal/kafkaerr"
	"sazava/internal/wake"
)

func (n *Node) checkHasVoters() error {
	switch {
	case n.isExternal():
		return kafkaerr.New(kerr.InvalidRequest, "the metadata is in an external etcd, whose members are changed with its own tools")
	case n.isLone():
		return kafkaerr.New(kerr.InvalidRequest, "this node has no controller listener: restart it with controller.quorum.voters first")
	}
	return nil
}

// AddVoter gives a vote to a controller that runs at an address, and returns once it has it. Errors carry Kafka's codes.
func (n *Node) AddVoter(ctx context.Context, nodeID int32, address string) error {
	if err := n.checkHasVoters(); err != nil {
		return err
	}
	quorum, err := n.currentMembers(ctx)
	if err != nil {
		return timedOut(err)
	}
	if member, ok := quorum.member(nodeID); ok && !member.Learner {
		return kafkaerr.New(kerr.DuplicateVoter, "node %d is a voter already", nodeID)
	}
	asked, err := n.findController(ctx, nodeID, address)
	switch {
	case err != nil:
		return err
	case asked.Member != 0 && !slices.ContainsFunc(quorum.Members, func(m Member) bool { return m.ID == asked.Member }):
		return kafkaerr.New(kerr.InconsistentClusterID, "node %d is a voter of another cluster", nodeID)
	case asked.Member != 0 || slices.ContainsFunc(quorum.Members, func(m Member) bool { return m.Address() == asked.address }):
		return n.awaitVote(ctx, nodeID)
	}
	// The node sees this learner, and puts one of its own in its place.
	invitation, err := n.addLearner(ctx, n.client, asked.address)
	if err != nil {
		return timedOut(err)
	}
	if err = n.awaitVote(ctx, nodeID); err != nil {
		// A learner that has never run has no node's id, so no command could remove it.
		withdrawing, cancel := context.WithTimeout(context.WithoutCancel(ctx), askTimeout)
		defer cancel()
		_ = removeMember(withdrawing, n.client, invitation.Member.ID) // The same command takes it up again.
	}
	return err
}

// findController returns a node's answer at the address that it takes for its own, which may be another name for the given one.
func (n *Node) findController(ctx context.Context, nodeID int32, address string) (answer, error) {
	asked := n.link.askAll(ctx, []string{address})[0]
	switch {
	case asked.status == nil:
		return asked, kafkaerr.New(kerr.InvalidRequest, "no controller answers at %.200q: start node %d with the controller role first", address, nodeID)
	case asked.NodeID != nodeID:
		return asked, kafkaerr.New(kerr.InvalidRequest, "the controller at %.200q is node %d, not %d", address, asked.NodeID, nodeID)
	case asked.Address == "" || asked.Address == address:
		return asked, nil
	}
	own := n.link.askAll(ctx, []string{asked.Address})[0]
	if own.status == nil || own.Process != asked.Process {
		return own, kafkaerr.New(kerr.InvalidRequest, "node %d takes %.200q for its address, and does not answer there: give its controller listener %.200q in advertised.listeners",
			nodeID, asked.Address, address)
	}
	return own, nil
}

func (n *Node) awaitVote(ctx context.Context, nodeID int32) error {
	for {
		if quorum, err := n.currentMembers(ctx); err == nil {
			if member, ok := quorum.member(nodeID); ok && !member.Learner {
				return nil
			}
		}
		if wake.Sleep(ctx, tick) != nil {
			return kafkaerr.New(kerr.RequestTimedOut, "node %d has not taken its vote yet: its log says why", nodeID)
		}
	}
}

// RemoveVoter takes a node's vote, unless the rest would have no quorum. Errors carry Kafka's codes.
func (n *Node) RemoveVoter(ctx context.Context, nodeID int32) error {
	if err := n.checkHasVoters(); err != nil {
		return err
	}
	quorum, err := n.currentMembers(ctx)
	if err != nil {
		return timedOut(err)
	}
	if err := quorum.checkRemoval(nodeID); err != nil {
		return err
	}
	// This node's own member may be the one that goes.
	staying := slices.DeleteFunc(slices.Clone(quorum.Members), func(m Member) bool { return m.NodeID == nodeID || m.Learner || m.Index < 0 })
	heir := slices.MaxFunc(staying, func(a, b Member) int { return cmp.Compare(a.Index, b.Index) })
	through, err := n.dial([]string{heir.endpoint}, n.link.dialGRPC)
	if err != nil {
		return err
	}
	defer through.Close()
	release, err := takeTurn(ctx, through)
	if err != nil {
		return timedOut(err)
	}
	defer release()
	if quorum, err = n.currentMembers(ctx); err != nil {
		return timedOut(err)
	}
	if err := quorum.checkRemoval(nodeID); err != nil {
		return err
	}
	leaving, _ := quorum.member(nodeID)
	if quorum.LeaderID == nodeID {
		n.moveLeader(ctx, leaving, heir)
	}
	return timedOut(removeMember(ctx, through, leaving.ID))
}

// removeMember tries again, since Raft drops a change that comes just after an election.
func removeMember(ctx context.Context, client *clientv3.Client, id uint64) error {
	for {
		try, cancel := context.WithTimeout(ctx, askTimeout)
		_, err := client.MemberRemove(try, id)
		cancel()
		if err == nil || errors.Is(err, rpctypes.ErrMemberNotFound) {
			return nil
		}
		if wake.Sleep(ctx, tick) != nil {
			return err
		}
	}
}

// moveLeader only saves an election.
func (n *Node) moveLeader(ctx context.Context, from, to Member) {
	if leader, err := n.dial([]string{from.endpoint}, n.link.dialGRPC); err == nil {
		defer leader.Close()
		ctx, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		_, _ = leader.MoveLeader(ctx, to.ID)
	}
}

func timedOut(err error) error {
	if err == nil {
		return nil
	}
	return kafkaerr.New(kerr.RequestTimedOut, "the voters did not answer in time, and may have no quorum: %w", err)
}

func (q Quorum) member(nodeID int32) (Member, bool) {
	i := slices.IndexFunc(q.Members, func(m Member) bool { return m.NodeID == nodeID })
	if i < 0 {
		return Member{}, false
	}
	return q.Members[i], true
}

// without counts the other voters, and names those of them that do not answer.
func (q Quorum) without(nodeID int32) (voters int, down []int32) {
	for _, m := range q.Members {
		if m.Learner || m.NodeID == nodeID {
			continue
		}
		voters++
		if m.Index < 0 {
			down = append(down, m.NodeID)
		}
	}
	return voters, down
}

func (q Quorum) checkRemoval(nodeID int32) error {
	_, exists := q.member(nodeID)
	switch voters, down := q.without(nodeID); {
	case !exists:
		return kafkaerr.New(kerr.VoterNotFound, "node %d is not a voter", nodeID)
	case voters == 0:
		return kafkaerr.New(kerr.InvalidRequest, "node %d is the only voter", nodeID)
	case voters-len(down) <= voters/2:
		return kafkaerr.New(kerr.InvalidRequest, "without node %d the voters would have no quorum, since %v of the other %d do not answer", nodeID, down, voters)
	}
	return nil
}

// CheckStop returns why the quorum needs a node now. With all other voters up, there is nothing to wait for.
func (q Quorum) CheckStop(nodeID int32) error {
	own, isMember := q.member(nodeID)
	others, down := q.without(nodeID)
	if isMember && !own.Learner && own.Index >= 0 && len(down) > 0 && others-len(down) <= (others+1)/2 {
		return fmt.Errorf("the voters would lose their quorum, since %v do not answer", down)
	}
	return nil
}

// NeedsAll reports whether a node is one of so few voters that they have no quorum without any of them.
func (q Quorum) NeedsAll(nodeID int32) bool {
	own, isMember := q.member(nodeID)
	others, _ := q.without(nodeID)
	return isMember && !own.Learner && others < 2
}
