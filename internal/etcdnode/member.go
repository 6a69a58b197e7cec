package etcdnode

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/rafthttp"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3compactor"
	"go.etcd.io/etcd/server/v3/features"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/grpc/test/bufconn"
)

const (
	// A leader that dies is noticed by its connections closing, so the election
	// timeout can be long enough for a busy machine. It is also the longest at
	// which etcd still grants leases of one second.
	tick          = 100 * time.Millisecond
	electionTicks = 7
	// learnersMax allows for learners whose nodes never came.
	learnersMax = 16
	// removalNotice is well within the second for which etcd lets a removed member run.
	removalNotice = 300 * time.Millisecond

	// birthKey holds a record's Birth. Reading it also shows whether there is a quorum.
	birthKey   = "quorum"
	namePrefix = "node-"
)

var errRemoved = errors.New("the voters have removed this node's member")

// etcd preallocates two log segments, of 64 MB unless told otherwise.
var shrinkLogSegments = sync.OnceFunc(func() { wal.SegmentSizeBytes = 8 << 20 })

func memberName(nodeID int32) string { return namePrefix + strconv.Itoa(int(nodeID)) }

func hostOf(url string) string {
	return strings.TrimPrefix(strings.TrimPrefix(url, "http://"), "https://")
}

func addressOf(m *pb.Member) string { return hostOf(m.PeerURLs[0]) }

// A member is one run of etcd in this process.
type member struct {
	scope
	server    *etcdserver.EtcdServer
	raft      raft.Node
	log       *raft.MemoryStorage
	transport *rafthttp.Transport
	// refused hears that the others turn this member away, and isOldCopy that it has forgotten what it acknowledged.
	refused   chan error
	isOldCopy atomic.Bool
	// listener takes this process's own client, once the member serves.
	listener atomic.Pointer[bufconn.Listener]
}

// memberConfig describes this node's member as the only one. Requests have
// etcd's default limits, so what works here works on an external etcd.
func (n *Node) memberConfig(address string) config.ServerConfig {
	name, logger := memberName(n.settings.NodeID), etcdLogger(n.log)
	cfg := config.ServerConfig{
		Name:               name,
		DataDir:            n.directory.path,
		PeerURLs:           n.link.urlsOf(address),
		ClientURLs:         n.link.urlsOf(address),
		InitialPeerURLsMap: types.URLsMap{name: n.link.urlsOf(address)},
		PeerTLSInfo:        n.raftTLS,
		NewCluster:         true,
		MaxLearners:        learnersMax,

		TickMs:        uint(tick.Milliseconds()),
		ElectionTicks: electionTicks,
		PreVote:       true,

		// Entries since the last snapshot are replayed at a start. trimLog frees their memory.
		SnapshotCount:          2000,
		SnapshotCatchUpEntries: math.MaxInt64,
		MaxSnapFiles:           2,
		MaxWALFiles:            2,

		// The log makes writes durable, so the database can be in no hurry.
		BackendBatchInterval:              time.Second,
		BackendFreelistType:               bolt.FreelistMapType,
		AutoCompactionMode:                v3compactor.ModePeriodic,
		AutoCompactionRetention:           historyKept,
		BootstrapDefragThresholdMegabytes: wasteMin >> 20,

		MaxTxnOps:            opsMax,
		MaxRequestBytes:      1536 << 10,
		MaxConcurrentStreams: math.MaxUint32,

		AuthToken:                   "simple",
		WarningApplyDuration:        time.Second,
		WarningUnaryRequestDuration: time.Second,
		Logger:                      logger,
		ServerFeatureGate:           features.NewDefaultServerFeatureGate(name, logger),
	}
	if n.isLone() {
		cfg.TickMs, cfg.ElectionTicks = uint(loneTick.Milliseconds()), loneElectionTicks
	}
	return cfg
}

// startMember leaves it to stopMember to end the member, unless it fails.
func (n *Node) startMember(cfg config.ServerConfig) (*member, error) {
	shrinkLogSegments()
	room := n.directory.room
	if err := room.prepare(&cfg); err != nil {
		return nil, err
	}
	hook := &snapshotHook{room: room}
	cfg.Logger = hook.listenTo(cfg.Logger)
	server, err := newServer(cfg)
	if err != nil {
		return nil, fmt.Errorf("opening the metadata in %q: %w", cfg.DataDir, err)
	}
	hook.server = server
	m := &member{server: server, refused: make(chan error, 1)}
	err = n.refit(m)
	server.Start() // only a member that has started can be stopped
	m.onClose(server.HardStop)
	if err != nil {
		return nil, errors.Join(finalError{err}, m.close())
	}
	m.awaitFirstEntries()
	m.background(func(ctx context.Context) { room.keep(ctx, func() int64 { return server.Backend().Size() }, n.log) })
	m.background(m.trimLog)
	m.background(func(ctx context.Context) { keepTidy(ctx, server, n.log) })
	m.background(func(ctx context.Context) { keepWritable(ctx, server, n.log) })
	n.member.Store(m)
	return m, nil
}

func (n *Node) stopMember() {
	if m := n.member.Swap(nil); m != nil {
		_ = m.close() // Only a listener in memory has an error to give.
	}
}

func (m *member) hasVote() bool {
	own := m.server.Cluster().Member(m.server.MemberID())
	return own != nil && !own.IsLearner
}

// addresses returns those of the members that have a vote.
func (m *member) addresses() (all []string) {
	for _, stored := range m.server.Cluster().Members() {
		if !stored.IsLearner {
			all = append(all, hostOf(stored.PeerURLs[0]))
		}
	}
	slices.Sort(all)
	return all
}

func (m *member) withLearners() (all []string) {
	for _, stored := range m.server.Cluster().Members() {
		all = append(all, hostOf(stored.PeerURLs[0]))
	}
	return all
}

func (m *member) isAlone() bool { return len(m.addresses()) == 1 && m.hasVote() }

// ended returns why the member cannot go on, or nil.
func (m *member) ended() error {
	switch {
	case m.isOldCopy.Load():
		return oldCopy(m.server.Cfg.DataDir)
	case len(m.refused) > 0 || m.server.IsIDRemoved(uint64(m.server.MemberID())):
		return errRemoved
	}
	select {
	case <-m.server.StopNotify():
		return fmt.Errorf("the etcd member in %q has stopped by itself: log.level=debug shows why", m.server.Cfg.DataDir)
	default:
		return nil
	}
}

func (m *member) awaitEnd(ctx context.Context) error {
	for ticks := time.Tick(removalNotice); m.ended() == nil; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return m.ended()
}

// awaitQuorum returns once the member has a leader and has caught up with it.
// It calls meanwhile between its tries.
func (m *member) awaitQuorum(ctx context.Context, meanwhile func()) error {
	for m.ended() == nil {
		elected, pause := m.server.LeaderChangedNotify(), tick
		switch {
		case m.server.Lead() != raft.None:
			if hasQuorum(ctx, m.server) {
				return nil
			}
		case m.isAlone():
			// Raft ignores the order until it has applied its list of members, and once it stands.
			tell(ctx, m.server, raftpb.MsgTimeoutNow, anyTerm)
			pause = time.Millisecond
		default:
			meanwhile()
		}
		select {
		case <-elected:
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return m.ended()
}

func hasQuorum(ctx context.Context, server *etcdserver.EtcdServer) bool {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	_, err := server.Range(ctx, &pb.RangeRequest{Key: []byte(birthKey)})
	return err == nil
}
