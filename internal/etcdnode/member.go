package etcdnode

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/client/pkg/v3/types"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3compactor"
	"go.etcd.io/etcd/server/v3/features"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.etcd.io/raft/v3"
)

const (
	// A leader that dies is noticed by its connections closing, so the election
	// timeout can be long enough for a busy machine. It is also the longest at
	// which etcd still grants leases of one second.
	tick          = 100 * time.Millisecond
	electionTicks = 7

	// birthKey holds a record's Birth. Reading it also shows whether there is a quorum.
	birthKey   = "quorum"
	namePrefix = "node-"
)

// etcd preallocates two log segments, of 64 MB unless told otherwise.
var shrinkLogSegments = sync.OnceFunc(func() { wal.SegmentSizeBytes = 8 << 20 })

func memberName(nodeID int32) string { return namePrefix + strconv.Itoa(int(nodeID)) }

// memberConfig describes this node's member as the only one. Requests have
// etcd's default limits, so what works here works on an external etcd.
func (n *Node) memberConfig(dir *directory, address string) config.ServerConfig {
	name, logger := memberName(n.settings.NodeID), etcdLogger(n.log)
	return config.ServerConfig{
		Name:                name,
		DataDir:             dir.path,
		PeerURLs:            n.link.urlsOf(address),
		ClientURLs:          n.link.urlsOf(address),
		InitialPeerURLsMap:  types.URLsMap{name: n.link.urlsOf(address)},
		PeerTLSInfo:         n.raftTLS,
		InitialClusterToken: "sazava",
		NewCluster:          true,
		MaxLearners:         max(1, len(n.settings.Voters)),

		TickMs:        uint(tick.Milliseconds()),
		ElectionTicks: electionTicks,
		PreVote:       true,

		// Entries since the last snapshot are held in memory, and replayed at a start.
		SnapshotCount:          2000,
		SnapshotCatchUpEntries: 500,
		MaxSnapFiles:           2,
		MaxWALFiles:            2,

		// The log makes writes durable, so the database can be in no hurry.
		BackendBatchInterval:              time.Second,
		BackendFreelistType:               bolt.FreelistMapType,
		AutoCompactionMode:                v3compactor.ModePeriodic,
		AutoCompactionRetention:           historyKept,
		BootstrapDefragThresholdMegabytes: wasteMin >> 20,

		MaxTxnOps:            128,
		MaxRequestBytes:      1536 << 10,
		MaxConcurrentStreams: math.MaxUint32,

		AuthToken:                   "simple",
		WarningApplyDuration:        time.Second,
		WarningUnaryRequestDuration: time.Second,
		Logger:                      logger,
		ServerFeatureGate:           features.NewDefaultServerFeatureGate(name, logger),
	}
}

func (n *Node) startMember(cfg config.ServerConfig) (*etcdserver.EtcdServer, error) {
	shrinkLogSegments()
	room := n.directory.room
	if err := room.prepare(&cfg); err != nil {
		return nil, err
	}
	hook := &snapshotHook{room: room}
	cfg.Logger = hook.listenTo(cfg.Logger)
	server, err := etcdserver.NewServer(cfg)
	if err != nil {
		return nil, fmt.Errorf("opening the metadata in %q: %w", cfg.DataDir, err)
	}
	hook.server = server
	if len(n.endpoints) > 1 {
		err = n.refitTransport(server)
	}
	server.Start() // only a member that has started can be stopped
	n.onClose(server.HardStop)
	if err != nil {
		return nil, err
	}
	n.background(func(ctx context.Context) { room.keep(ctx, func() int64 { return server.Backend().Size() }, n.log) })
	n.background(func(ctx context.Context) {
		select {
		case <-ctx.Done():
		case <-server.StopNotify():
			n.failed <- n.stoppedByItself(server)
		}
	})
	n.background(func(ctx context.Context) { keepTidy(ctx, server, n.log) })
	n.background(func(ctx context.Context) { keepWritable(ctx, server, n.log) })
	return server, nil
}

// stoppedByItself explains the two causes for which etcd stops without being asked to.
func (n *Node) stoppedByItself(server *etcdserver.EtcdServer) error {
	if n.isOldCopy.Load() {
		return oldCopy(server.Cfg.DataDir)
	}
	return fmt.Errorf("the other voters have replaced the member whose data is in %q: delete that folder, and this node will join them anew", server.Cfg.DataDir)
}

// awaitQuorum returns once the member has a leader and has caught up with it.
// It calls meanwhile between its tries.
func (n *Node) awaitQuorum(ctx context.Context, server *etcdserver.EtcdServer, every time.Duration, meanwhile func()) error {
	for {
		elected := server.LeaderChangedNotify()
		if server.Lead() == raft.None {
			meanwhile()
		} else if hasQuorum(ctx, server) {
			return nil
		}
		select {
		case <-elected:
		case <-time.After(every):
		case <-server.StopNotify():
			return n.stoppedByItself(server)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func hasQuorum(ctx context.Context, server *etcdserver.EtcdServer) bool {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	_, err := server.Range(ctx, &pb.RangeRequest{Key: []byte(birthKey)})
	return err == nil
}
