// Package replication keeps one broker's replicas in step with the cluster's
// metadata and with their leaders, and serves appends and fetches from them.
//
// # Invariants
//
//   - A record below the high watermark is in the log of every replica that
//     may be elected. Consumers see no others, and acks=all waits for it.
//   - A receipt settles only in the leader epoch that issued it.
//   - A follower cuts its log by leader epoch. Only one with no epoch history
//     cuts to its high watermark.
//   - A log is deleted only when an image says that this broker holds no
//     replica of that topic id.
//   - An idle partition costs no goroutine and no timer, and no lock is shared
//     by all partitions on the produce or fetch path.
//   - Every error carries a *kerr.Error.
//
// # Concurrency
//
// Apply and Close are called one at a time. All else is safe for concurrent use.
package replication

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/core/partition"
	"sazava/internal/metadata"
	"sazava/internal/options"
	"sazava/internal/settings"
	"sazava/replication/internal/fetch"
	"sazava/replication/internal/follow"
	"sazava/storage"
)

const (
	// concurrentSyncsMax bounds the threads that wait in fsync for flush.messages=1.
	concurrentSyncsMax = 64
	// isrLinesMax is how many changes of an ISR are logged in a minute.
	isrLinesMax = 20
)

// A Manager is the replicas of one broker.
type Manager struct {
	options  options.Replication
	store    *storage.Store
	host     *partition.Host
	work     partition.Goroutines
	server   *fetch.Server
	fetchers *follow.Pool
	table    table

	keeper keeper
	// shortageLogger is sampled, since every new log is tried again and again.
	shortageLogger zerolog.Logger

	// mu orders the changes of the table. It is never held across I/O once the first image is in.
	mu sync.Mutex
	// applied is the settings that the last Apply saw.
	applied *settings.Server
}

// New returns a Manager that holds no replicas until Apply.
func New(o options.Replication, store *storage.Store) *Manager {
	m := &Manager{options: o, store: store, shortageLogger: o.Logger.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})}
	m.table.topics.Store(&map[string]*topic{})
	m.server = fetch.NewServer(&m.table, o.Settings)
	m.fetchers = follow.NewPool(follow.Config{
		NodeID: o.NodeID, BrokerEpoch: m.table.brokerEpoch.Load, Settings: o.Settings, Peers: o.Peers, Logger: o.Logger,
	})
	m.host = &partition.Host{
		NodeID: o.NodeID, Cluster: &m.table, Scheduler: &m.work, BrokerEpoch: m.table.brokerEpoch.Load, Propose: o.Propose,
		Review: m.fetchers.Review, SyncSlots: make(chan struct{}, concurrentSyncsMax), Logger: o.Logger,
		ISRLogger: o.Logger.Sample(&zerolog.BurstSampler{Burst: isrLinesMax, Period: time.Minute}),
	}
	m.startKeeper()
	return m
}

// Partition returns this broker's replica, whatever its role. It takes no lock.
func (m *Manager) Partition(topic string, index int32) (*Partition, error) {
	p, err := m.table.ByName(topic, index)
	return (*Partition)(p), err
}

// Close fails all who wait, and returns once no log is written any more.
func (m *Manager) Close() {
	m.stopKeeper()
	m.fetchers.Close()
	for p := range m.table.all {
		p.Close()
	}
	m.work.Wait()
}

// A topic is this broker's share of one topic. Once it is in the table, it changes only as logs are opened.
type topic struct {
	stored *metadata.Topic
	config *settings.Topic
	// partitions is nil where this broker has no replica, or its log is not open yet.
	partitions []atomic.Pointer[partition.Partition]
}

// A table is what Apply publishes to requests.
type table struct {
	image       atomic.Pointer[metadata.Image]
	brokerEpoch atomic.Int64
	topics      atomic.Pointer[map[string]*topic]
}

func (t *table) Broker(id int32) *metadata.Broker { return t.image.Load().Broker(id) }

func (t *table) TopicByID(id metadata.TopicID) *metadata.Topic {
	if image := t.image.Load(); image != nil {
		return image.TopicByID(id)
	}
	return nil
}

func (t *table) ByName(name string, index int32) (*partition.Partition, error) {
	if local := (*t.topics.Load())[name]; local != nil && index >= 0 && int(index) < len(local.partitions) {
		if p := local.partitions[index].Load(); p != nil {
			return p, nil
		}
	}
	if image := t.image.Load(); image != nil && image.Partition(name, index) == nil {
		return nil, kerr.UnknownTopicOrPartition
	}
	return nil, kerr.NotLeaderForPartition
}

func (t *table) all(yield func(*partition.Partition) bool) {
	for _, local := range *t.topics.Load() {
		for i := range local.partitions {
			if p := local.partitions[i].Load(); p != nil && !yield(p) {
				return
			}
		}
	}
}
