package etcdnode

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/raft/v3"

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
	if n.lone != nil {
		return loneHealth(n.lone)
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

// watchHealth keeps a connection to each member, since the client's own Status dials anew for each question.
func (n *Node) watchHealth() error {
	members := make([]pb.MaintenanceClient, len(n.endpoints))
	for i, endpoint := range n.endpoints {
		conn, err := n.client.Dial(endpoint)
		if err != nil {
			return fmt.Errorf("connecting to etcd at %q: %w", endpoint, err)
		}
		n.closers = append(n.closers, conn.Close)
		members[i] = pb.NewMaintenanceClient(conn)
	}
	n.background(func(ctx context.Context) {
		for ctx.Err() == nil {
			n.health.Store(new(n.examine(ctx, members)))
			_ = wake.Sleep(ctx, examineEvery)
		}
	})
	return nil
}

func (n *Node) examine(ctx context.Context, members []pb.MaintenanceClient) Health {
	ctx, cancel := context.WithTimeout(ctx, examineTimeout)
	defer cancel()
	states := make([]*pb.StatusResponse, len(members))
	var wg sync.WaitGroup
	for i, member := range members {
		wg.Go(func() { states[i], _ = member.Status(ctx, new(pb.StatusRequest)) }) // nil is no answer
	}
	// The client takes turns among the members, and one that is cut off must not speak for all.
	reads := make([]error, len(members))
	for i := range reads {
		wg.Go(func() {
			_, reads[i] = n.client.Get(clientv3.WithRequireLeader(ctx), n.settings.EtcdPrefix+"/"+birthKey)
		})
	}
	wg.Wait()
	return judge(n.endpoints, states, slices.Contains(reads, nil))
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
