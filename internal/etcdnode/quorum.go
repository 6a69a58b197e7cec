package etcdnode

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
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
	// ID is etcd's, and is new for each copy.
	ID uint64
	// NodeID counts from 1 for the members of an external etcd. It is -1 for a
	// voter that was listed without an id and has never run.
	NodeID  int32
	Learner bool
	Index   int64 // the member's commit index, or -1 if it does not answer
	Host    string
	Port    int32 // 0 for a lone member with no port
	// endpoint is where it answered.
	endpoint string
}

// Address returns host:port.
func (m Member) Address() string { return net.JoinHostPort(m.Host, strconv.Itoa(int(m.Port))) }

// Members asks every member for its state, and waits up to a second for each.
func (n *Node) Members(ctx context.Context) (Quorum, error) {
	quorum, err := n.currentMembers(ctx)
	if err == nil {
		return quorum, nil
	}
	// With no quorum, it is what one member last knew.
	listed, err := n.client.MemberList(ctx, clientv3.WithSerializable())
	if err != nil {
		return Quorum{}, fmt.Errorf("listing etcd's members: %w", err)
	}
	return n.quorumOf(ctx, listed.Members), nil
}

// currentMembers fails without a quorum. A change that was judged by an older list could report what is not so.
func (n *Node) currentMembers(ctx context.Context) (Quorum, error) {
	current, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), askTimeout)
	defer cancel()
	listed, err := n.client.MemberList(current)
	if err != nil {
		return Quorum{}, err
	}
	return n.quorumOf(ctx, listed.Members), nil
}

func (n *Node) quorumOf(ctx context.Context, stored []*pb.Member) Quorum {
	endpoints := n.probed(stored)
	if m := n.member.Load(); m != nil && len(stored) == 1 {
		endpoints = []string{inProcess}
	}
	states := askStates(ctx, endpoints, n.stateOf)
	quorum := Quorum{LeaderID: -1}
	for position, one := range stored {
		member := n.describe(one, position)
		if i := indexOf(states, one.ID); i >= 0 {
			member.Index, member.endpoint = int64(states[i].RaftIndex), endpoints[i]
			quorum.CommitIndex = max(quorum.CommitIndex, member.Index)
			if states[i].Leader == one.ID && states[i].RaftTerm >= quorum.Term {
				quorum.LeaderID, quorum.Term = member.NodeID, states[i].RaftTerm
			}
		}
		quorum.Members = append(quorum.Members, member)
	}
	slices.SortFunc(quorum.Members, func(a, b Member) int { return cmp.Compare(a.NodeID, b.NodeID) })
	return quorum
}

func (n *Node) stateOf(ctx context.Context, endpoint string) (*pb.StatusResponse, error) {
	if n.isLone() { // Its client calls the member directly, and cannot dial.
		state, err := n.client.Status(ctx, endpoint)
		return (*pb.StatusResponse)(state), err
	}
	conn, err := n.dialOne(endpoint)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return clientv3.RetryMaintenanceClient(n.client, conn).Status(ctx, new(pb.StatusRequest), grpc.WaitForReady(true))
}

// probed returns where to ask for the members' states. The settings may know a voter by another name than it has stored.
func (n *Node) probed(stored []*pb.Member) []string {
	endpoints := n.listed()
	for _, member := range stored {
		if address := addressOf(member); !n.isExternal() && address != loneAddress {
			endpoints = union(endpoints, []string{address})
		}
	}
	return endpoints
}

// askStates returns nil for an endpoint that gives no answer.
func askStates(ctx context.Context, endpoints []string, ask func(context.Context, string) (*pb.StatusResponse, error)) []*pb.StatusResponse {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	states := make([]*pb.StatusResponse, len(endpoints))
	var wg sync.WaitGroup
	for i, endpoint := range endpoints {
		wg.Go(func() {
			if state, err := ask(ctx, endpoint); err == nil {
				states[i] = state
			}
		})
	}
	wg.Wait()
	return states
}

func indexOf(states []*pb.StatusResponse, member uint64) int {
	return slices.IndexFunc(states, func(s *pb.StatusResponse) bool { return s != nil && s.Header.GetMemberId() == member })
}

func (n *Node) describe(stored *pb.Member, position int) Member {
	member := Member{ID: stored.ID, NodeID: -1, Learner: stored.IsLearner, Index: -1}
	if address, err := url.Parse(slices.Concat(stored.ClientURLs, stored.PeerURLs)[0]); err == nil {
		port, _ := strconv.ParseInt(address.Port(), 10, 32) // 0 if there is none
		member.Host, member.Port = address.Hostname(), int32(port)
	}
	for _, voter := range n.candidates() {
		if voter.Host == member.Host && voter.Port == member.Port {
			member.NodeID = voter.ID
		}
	}
	if n.isExternal() {
		member.NodeID = int32(position + 1)
	} else if id, err := strconv.ParseInt(strings.TrimPrefix(stored.Name, namePrefix), 10, 32); err == nil {
		member.NodeID = int32(id)
	}
	return member
}
