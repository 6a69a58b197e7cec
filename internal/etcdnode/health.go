package etcdnode

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/raft/v3"
	"google.golang.org/grpc"

	"sazava/internal/security"
	"sazava/internal/wake"
)

const (
	examineEvery   = 2 * time.Second
	examineTimeout = 2 * time.Second
)

// Health is what a node last saw of etcd. The zero Health is a sound etcd.
type Health struct {
	// Down holds the addresses of the members that do not answer, or are cut off from a leader that others have.
	Down []string
	// Unreachable means that no member answers, and NoQuorum that some do, but cannot serve a read.
	Unreachable, NoQuorum bool
	// OutOfSpace and Corrupt are etcd's alarms, under which it takes no writes.
	OutOfSpace, Corrupt bool

	versions map[uint64]string
}

// Health never waits.
func (n *Node) Health() Health {
	if m := n.member.Load(); m != nil && m.isAlone() {
		return loneHealth(m.server)
	}
	if h := n.health.Load(); h != nil {
		return *h
	}
	return Health{}
}

// TLS returns what secures the link to etcd, or nil.
func (n *Node) TLS() *security.TLS { return n.link.tls }

func loneHealth(server *etcdserver.EtcdServer) (h Health) {
	for _, alarm := range server.Alarms() {
		h.noteAlarm(alarm.Alarm.String())
	}
	return h
}

func (h *Health) noteAlarm(text string) {
	h.OutOfSpace = h.OutOfSpace || strings.Contains(text, pb.AlarmType_NOSPACE.String())
	h.Corrupt = h.Corrupt || strings.Contains(text, pb.AlarmType_CORRUPT.String())
}

// OrdersProgress reports whether a member is known to send a watch's progress
// notice only after the events that it covers.
func (n *Node) OrdersProgress(member uint64) bool {
	return len(n.settings.EtcdEndpoints) == 0 || ordersProgress(n.Health().versions[member])
}

// ordersProgress is false for a version that it cannot read. etcd put the notices in
// order in 3.4.25 and 3.5.8, and the next few patch releases are left out as a margin.
func ordersProgress(version string) bool {
	var major, minor, patch int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &major, &minor, &patch); err != nil {
		return false
	}
	have := []int{major, minor, patch}
	return slices.Compare(have, []int{3, 5, 13}) >= 0 || major == 3 && minor == 4 && patch >= 31
}

// judge takes each endpoint's state, or nil, and whether a read that needs a quorum succeeded.
func judge(endpoints []string, states []*pb.StatusResponse, readable bool) Health {
	h := Health{versions: map[uint64]string{}}
	for i, state := range states {
		if state == nil || readable && state.Leader == raft.None {
			h.Down = append(h.Down, endpoints[i])
		}
		if state != nil {
			h.versions[state.Header.GetMemberId()] = state.Version
			h.noteAlarm(strings.Join(state.Errors, " "))
		}
	}
	h.Unreachable = !readable && len(h.Down) == len(endpoints)
	h.NoQuorum = !readable && !h.Unreachable
	return h
}

// An examiner keeps a connection to each member, since the client's own Status dials anew for each question.
type examiner struct {
	*Node
	conns map[string]*grpc.ClientConn
	// stored is the members when they last could be listed.
	stored []*pb.Member
}

// watchHealth also follows the changes of the voters.
func (n *Node) watchHealth(ctx context.Context) {
	e := &examiner{Node: n, conns: map[string]*grpc.ClientConn{}}
	defer e.keepConnections(nil)
	for ctx.Err() == nil {
		m := n.member.Load()
		if err := n.noteVoters(m); err != nil {
			n.log.Warn().Err(err).Msg("cannot note the voters' addresses")
		}
		if m != nil && m.isAlone() {
			n.health.Store(nil)
			e.keepConnections(nil)
		} else {
			n.health.Store(new(e.examine(ctx, m != nil)))
		}
		_ = wake.Sleep(ctx, examineEvery)
	}
}

func (e *examiner) keepConnections(endpoints []string) {
	for endpoint, conn := range e.conns {
		if !slices.Contains(endpoints, endpoint) {
			_ = conn.Close() // Nothing was written on it.
			delete(e.conns, endpoint)
		}
	}
	for _, endpoint := range endpoints {
		if e.conns[endpoint] == nil {
			if conn, err := e.dialOne(endpoint); err == nil {
				e.conns[endpoint] = conn
			}
		}
	}
}

func (e *examiner) examine(ctx context.Context, hasMember bool) Health {
	ctx, cancel := context.WithTimeout(ctx, examineTimeout)
	defer cancel()
	if !e.isExternal() {
		listing, cancel := context.WithTimeout(ctx, askTimeout/2)
		if listed, err := e.client.MemberList(listing, clientv3.WithSerializable()); err == nil {
			e.stored = listed.Members
		}
		cancel()
	}
	endpoints := e.probed(e.stored)
	e.keepConnections(endpoints)
	var wg sync.WaitGroup
	// The client takes turns among the members, and one that is cut off must not speak for all.
	reads := make([]error, len(endpoints))
	for i := range reads {
		wg.Go(func() {
			_, reads[i] = e.client.Get(clientv3.WithRequireLeader(ctx), e.settings.EtcdPrefix+"/"+birthKey)
		})
	}
	states := askStates(ctx, endpoints, func(ctx context.Context, endpoint string) (*pb.StatusResponse, error) {
		if e.conns[endpoint] == nil {
			return nil, net.ErrClosed
		}
		return pb.NewMaintenanceClient(e.conns[endpoint]).Status(ctx, new(pb.StatusRequest))
	})
	wg.Wait()
	readable := slices.Contains(reads, nil)
	if e.stored == nil {
		return judge(endpoints, states, readable)
	}
	voters, reached, states := byVoter(e.stored, endpoints, states)
	h := judge(voters, states, readable)
	if h.Unreachable {
		reached = union(reached, endpoints)
	}
	if !hasMember && len(reached) > 0 {
		e.endpoints.Store(&reached)
		e.route()
	}
	return h
}

// byVoter returns each voter's stored address, where it is best reached, and its state or nil.
func byVoter(stored []*pb.Member, endpoints []string, states []*pb.StatusResponse) (voters, reached []string, own []*pb.StatusResponse) {
	for _, member := range stored {
		if member.IsLearner {
			continue
		}
		voters = append(voters, addressOf(member))
		if i := indexOf(states, member.ID); i >= 0 {
			reached, own = append(reached, endpoints[i]), append(own, states[i])
		} else {
			reached, own = append(reached, addressOf(member)), append(own, nil)
		}
	}
	return voters, reached, own
}

// Stats describe this node's member.
type Stats struct {
	HasMember, IsLeader bool
	Term                uint64
	DatabaseBytes       int64
	// BackedUpAt is in seconds since 1970, or 0 if the node has made no backup since its start.
	BackedUpAt int64
}

// Stats never waits.
func (n *Node) Stats() Stats {
	m := n.member.Load()
	if m == nil {
		return Stats{}
	}
	return Stats{true, m.server.Leader() == m.server.MemberID(), m.server.Term(), m.server.Backend().Size(), n.backups.takenAt.Load()}
}
