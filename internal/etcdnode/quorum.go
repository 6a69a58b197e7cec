package etcdnode

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// A Quorum describes etcd's members.
type Quorum struct {
	LeaderID    int32 // a NodeID, or -1
	Term        uint64
	CommitIndex int64
	Members     []Member // by NodeID
}

// A Member is one copy of the metadata.
type Member struct {
	// NodeID counts from 1 for the members of an external etcd. It is -1 for a
	// voter that was listed without an id and has never run.
	NodeID  int32
	Learner bool
	Index   int64 // the member's commit index, or -1 if it does not answer
	Host    string
	Port    int32 // 0 for a lone member with no port
}

// Members asks every member for its state, and waits up to a second for each.
func (n *Node) Members(ctx context.Context) (Quorum, error) {
	listed, err := n.client.MemberList(ctx, clientv3.WithSerializable())
	if err != nil {
		return Quorum{}, fmt.Errorf("listing etcd's members: %w", err)
	}
	states := n.memberStates(ctx)
	quorum := Quorum{LeaderID: -1}
	for i, stored := range listed.Members {
		member := n.describe(stored, i)
		if state := states[stored.ID]; state != nil {
			member.Index = int64(state.RaftIndex)
			quorum.CommitIndex = max(quorum.CommitIndex, member.Index)
			if state.Leader == stored.ID && state.RaftTerm >= quorum.Term {
				quorum.LeaderID, quorum.Term = member.NodeID, state.RaftTerm
			}
		}
		quorum.Members = append(quorum.Members, member)
	}
	slices.SortFunc(quorum.Members, func(a, b Member) int { return cmp.Compare(a.NodeID, b.NodeID) })
	return quorum, nil
}

func (n *Node) memberStates(ctx context.Context) map[uint64]*clientv3.StatusResponse {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	endpoints := n.endpoints
	if len(endpoints) == 0 {
		endpoints = []string{inProcess}
	}
	var (
		mu     sync.Mutex
		wg     sync.WaitGroup
		states = map[uint64]*clientv3.StatusResponse{}
	)
	for _, endpoint := range endpoints {
		wg.Go(func() {
			if state, err := n.client.Status(ctx, endpoint); err == nil {
				mu.Lock()
				defer mu.Unlock()
				states[state.Header.MemberId] = state
			}
		})
	}
	wg.Wait()
	return states
}

func (n *Node) describe(stored *pb.Member, position int) Member {
	member := Member{NodeID: -1, Learner: stored.IsLearner, Index: -1}
	if address, err := url.Parse(slices.Concat(stored.ClientURLs, stored.PeerURLs)[0]); err == nil {
		port, _ := strconv.ParseInt(address.Port(), 10, 32) // 0 if there is none
		member.Host, member.Port = address.Hostname(), int32(port)
	}
	for _, voter := range n.settings.Voters {
		if voter.Host == member.Host && voter.Port == member.Port {
			member.NodeID = voter.ID
		}
	}
	if len(n.settings.EtcdEndpoints) > 0 {
		member.NodeID = int32(position + 1)
	} else if id, err := strconv.ParseInt(strings.TrimPrefix(stored.Name, namePrefix), 10, 32); err == nil {
		member.NodeID = int32(id)
	}
	return member
}
