// Package replicaset makes one broker's replicas match the images of the metadata.
//
// # Invariants
//
//   - Apply does no I/O, and takes no lock that is held across I/O. It gives open
//     replicas their roles itself, and leaves making and deleting logs to tasks.
//   - The tasks for one partition's name run one at a time, deletions first.
//   - Topics take turns, so a small one never waits for all the logs of a large one.
//   - A log is deleted only when an image says that this broker holds no replica
//     of that topic id.
//   - All time and concurrency come from a partition.Scheduler. Given the same
//     calls, a Set does the same things in the same order.
//
// A Set is safe for concurrent use, but images must be applied in their order.
package replicaset

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/replication/partition"
	"sazava/storage"
)

// A Store holds the logs. Only OpenLog and DeleteLog may wait for a disk.
type Store interface {
	// Stored returns the logs that an earlier run left.
	Stored() []storage.StoredLog
	// Expect says that a replica was this broker's before it started.
	Expect(metadata.TopicPartition, metadata.TopicID)
	// OpenLog makes the log if there is none. After ErrDiskFull it is called again.
	OpenLog(metadata.TopicPartition, metadata.TopicID, *settings.Topic) (Log, error)
	// DeleteLog does nothing if there is no such log.
	DeleteLog(metadata.TopicPartition) error
}

// A Log is a replica's log that tells of the changes that it makes by itself.
type Log interface {
	partition.Log
	OnChange(notify func())
	OnSynced(notify func())
}

// A Set is the replicas of one broker.
type Set struct {
	host     partition.Host
	store    Store
	settings func() *settings.Replication
	// shortageLogger is sampled, since every new log is tried again and again.
	shortageLogger zerolog.Logger

	image       atomic.Pointer[metadata.Image]
	brokerEpoch atomic.Int64
	topics      atomic.Pointer[map[string]*topic]

	// mu orders the changes of topics, and guards the rest. It is never held across I/O.
	mu sync.Mutex
	// applied is the settings that the last Apply saw.
	applied *settings.Replication
	tasks   queue
	// putOff names the logs that a full disk had no room for, or whose folder is not free yet.
	putOff []metadata.TopicPartition
	// standingAside holds those of them for which a proposal is out.
	standingAside map[metadata.TopicPartition]bool
	closed        bool
}

// A topic is this broker's share of one topic. Once it is published, it changes only as logs are opened.
type topic struct {
	stored *metadata.Topic
	config *settings.Topic
	// partitions is nil where this broker has no replica, or its log is not open yet.
	partitions []atomic.Pointer[partition.Partition]
}

// New returns a Set that holds no replicas until Apply. It fills in the host's Cluster and BrokerEpoch.
func New(host partition.Host, store Store, current func() *settings.Replication) *Set {
	s := &Set{
		host: host, store: store, settings: current, tasks: newQueue(), standingAside: map[metadata.TopicPartition]bool{},
		shortageLogger: host.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
	}
	s.host.Cluster, s.host.BrokerEpoch = s, s.BrokerEpoch
	s.topics.Store(&map[string]*topic{})
	return s
}

// BrokerEpoch returns the epoch that the last Apply was given.
func (s *Set) BrokerEpoch() int64 { return s.brokerEpoch.Load() }

// Broker returns a registration in the last image, or nil.
func (s *Set) Broker(id int32) *metadata.Broker { return s.image.Load().Broker(id) }

// Level returns the cluster's level in the last image.
func (s *Set) Level() metadata.Level { return s.image.Load().Level() }

// TopicByID returns a topic of the last image, or nil.
func (s *Set) TopicByID(id metadata.TopicID) *metadata.Topic {
	if image := s.image.Load(); image != nil {
		return image.TopicByID(id)
	}
	return nil
}

// ByName returns a replica whose log is open, whatever its role. It takes no lock.
func (s *Set) ByName(name string, index int32) (*partition.Partition, error) {
	if local := (*s.topics.Load())[name]; local != nil && index >= 0 && int(index) < len(local.partitions) {
		if p := local.partitions[index].Load(); p != nil {
			return p, nil
		}
	}
	if image := s.image.Load(); image != nil && image.Partition(name, index) == nil {
		return nil, kerr.UnknownTopicOrPartition
	}
	return nil, kerr.NotLeaderForPartition
}

// All yields the replicas whose logs are open, in order of name.
func (s *Set) All(yield func(*partition.Partition) bool) {
	topics := *s.topics.Load()
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		for i := range topics[name].partitions {
			if p := topics[name].partitions[i].Load(); p != nil && !yield(p) {
				return
			}
		}
	}
}

// Close fails all who wait, and returns once no replica writes. Tasks that have
// begun go on to their end. The others are left to the next start.
func (s *Set) Close() {
	s.mu.Lock()
	s.closed = true
	retired := s.tasks.abandon()
	s.mu.Unlock()
	for _, p := range slices.AppendSeq(retired, s.All) {
		p.Close()
	}
}
