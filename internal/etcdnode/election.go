package etcdnode

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/grpc"

	"sazava/internal/wake"
)

const (
	anyTerm = 0
	// Voters stand one after another, since two at once would split the vote.
	turn = 50 * time.Millisecond
	// A survivor may not have noticed yet, or may still be reading the dead leader's last messages.
	repeatEvery = 10 * time.Millisecond
	hurryFor    = 250 * time.Millisecond
	standsMax   = 4

	handOverTimeout = 500 * time.Millisecond
)

// An election spares the voters Raft's timeout when they know better: when the
// leader's connection closes, and when voters with no leader first meet.
//
// It only asks for pre-votes, which a voter that hears a leader refuses. A
// false alarm therefore ends with the next heartbeat, in the same term.
type election struct {
	server *etcdserver.EtcdServer
	log    zerolog.Logger
	lost   chan types.ID // a leader whose connection has closed
	met    chan struct{} // a voter has connected

	mu      sync.Mutex
	streams map[types.ID]int
	// reign ends when another member becomes the leader.
	reign    context.Context
	endReign context.CancelFunc
}

func newElection(server *etcdserver.EtcdServer, log zerolog.Logger) *election {
	e := &election{server: server, log: log, streams: map[types.ID]int{}, lost: make(chan types.ID, 1), met: make(chan struct{}, 1)}
	e.reign, e.endReign = context.WithCancel(context.Background())
	return e
}

// observe watches the long-lived request that each peer reads its messages from.
func (e *election) observe(peers http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		kind, from := path.Split(r.URL.Path)
		if peer, err := types.IDFromString(from); err == nil && kind == rafthttp.RaftStreamPrefix+"/message/" {
			e.countStream(peer, +1)
			offer(e.met, struct{}{})
			// The handler notices a closed connection only at its next write.
			closed := sync.OnceFunc(func() {
				if e.countStream(peer, -1) == 0 && peer == e.server.Leader() {
					offer(e.lost, peer)
				}
			})
			defer closed()
			defer context.AfterFunc(r.Context(), closed)()
		}
		peers.ServeHTTP(w, r)
	})
}

func (e *election) countStream(peer types.ID, change int) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.streams[peer] += change
	open := e.streams[peer]
	if open == 0 {
		delete(e.streams, peer)
	}
	return open
}

func (e *election) isConnected(peer types.ID) bool { return e.countStream(peer, 0) > 0 }

func offer[T any](to chan<- T, value T) {
	select {
	case to <- value:
	default:
	}
}

func (e *election) run(ctx context.Context) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { e.followLeaders(ctx) })
	for {
		select {
		case leader := <-e.lost:
			e.replace(ctx, leader)
			e.standIfLeaderless(ctx, turn) // the vote may have been split
		case <-e.met:
			e.standIfLeaderless(ctx, repeatEvery)
		case <-ctx.Done():
			return
		}
	}
}

// replace hurries the election of a successor. Its messages carry the lost
// leader's term, so Raft drops them once a real vote has begun.
func (e *election) replace(ctx context.Context, lost types.ID) {
	term, wait := e.server.Term(), e.turnAfter(lost)
	for began := time.Now(); time.Since(began) < hurryFor && !e.isConnected(lost); {
		if leader := e.server.Leader(); leader != lost && uint64(leader) != raft.None {
			return
		}
		tell(ctx, e.server, raftpb.MsgForgetLeader, term)
		if time.Since(began) >= wait {
			tell(ctx, e.server, raftpb.MsgHup, term)
		}
		if wake.Sleep(ctx, repeatEvery) != nil {
			return
		}
	}
}

// standIfLeaderless waits longer each time, since standing again abandons a vote
// that may only be slow. After that it leaves the matter to Raft's timeout.
func (e *election) standIfLeaderless(ctx context.Context, wait time.Duration) {
	elected := e.server.LeaderChangedNotify()
	wait += e.turnAfter(types.ID(raft.None))
	for range standsMax {
		if e.server.Lead() != raft.None {
			return
		}
		select {
		case <-time.After(wait):
			tell(ctx, e.server, raftpb.MsgHup, anyTerm)
		case <-elected:
			return
		case <-ctx.Done():
			return
		}
		wait = 2*wait + turn
	}
}

// turnAfter is how long this member lets the others go first.
func (e *election) turnAfter(lost types.ID) time.Duration {
	var wait time.Duration
	for _, member := range e.server.Cluster().Members() {
		if member.ID < e.server.MemberID() && member.ID != lost && !member.IsLearner {
			wait += turn
		}
	}
	return wait
}

// tell hands Raft a message from the member itself.
func tell(ctx context.Context, server *etcdserver.EtcdServer, kind raftpb.MessageType, term uint64) {
	message := &raftpb.Message{Type: &kind, Term: &term, From: new(raft.LocalApplyThread), To: new(uint64(server.MemberID()))}
	_ = server.Process(ctx, message) // fails only when stopping
}

func (e *election) followLeaders(ctx context.Context) {
	for known := types.ID(raft.None); ; {
		changed := e.server.LeaderChangedNotify()
		if leader := e.server.Cluster().Member(e.server.Leader()); leader != nil && leader.ID != known {
			known = leader.ID
			e.log.Info().Strs("leader", leader.PeerURLs).Msg("etcd has a new leader")
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
		e.mu.Lock()
		e.endReign()
		e.reign, e.endReign = context.WithCancel(context.Background())
		e.mu.Unlock()
	}
}

// failOnNewLeader ends a write that was sent to a leader who has since been
// replaced. Raft drops such a write silently.
func (e *election) failOnNewLeader(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
	e.mu.Lock()
	reign := e.reign
	e.mu.Unlock()
	// With no leader, a write waits here for the next one. etcd ends reads by itself.
	if _, isRead := request.(*pb.RangeRequest); isRead || e.server.Lead() == raft.None {
		return handle(ctx, request)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(reign, func() { cancel(rpctypes.ErrGRPCTimeoutDueToLeaderFail) })()
	response, err := handle(ctx, request)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, rpctypes.ErrGRPCTimeoutDueToLeaderFail) {
		return nil, cause
	}
	return response, err
}

// handOver passes the leadership to the voter that is furthest along, if this
// member has it and any other answers.
func (l link) handOver(server *etcdserver.EtcdServer, voters []string) {
	self := uint64(server.MemberID())
	moved := server.LeaderChangedNotify()
	if server.Lead() != self {
		return
	}
	asking, cancel := context.WithTimeout(context.Background(), handOverTimeout)
	defer cancel()
	heirs := slices.DeleteFunc(l.askAll(asking, voters), func(a answer) bool {
		return a.status == nil || a.Member == self || !a.HasLeader
	})
	if len(heirs) == 0 {
		return
	}
	heir := slices.MaxFunc(heirs, func(a, b answer) int { return cmp.Compare(a.Applied, b.Applied) })

	moving, stop := context.WithTimeout(context.Background(), handOverTimeout)
	var wg sync.WaitGroup
	wg.Go(func() {
		// If this fails, the others elect a leader when this member's connections close.
		_ = server.MoveLeader(moving, self, heir.Member)
		stop()
	})
	select {
	case <-moved: // MoveLeader looks only once a tick
	case <-moving.Done():
	}
	stop()
	wg.Wait()
}
