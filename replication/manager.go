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
//   - Applying an image never waits for a disk.
//   - An idle partition costs no goroutine and no timer, and no lock is shared
//     by all partitions on the produce or fetch path.
//   - Every error carries a *kerr.Error.
//
// # Concurrency
//
// Apply and Close are called one at a time. All else is safe for concurrent use.
package replication

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/peer"
	"sazava/replication/fetch"
	"sazava/replication/internal/follow"
	"sazava/replication/internal/mend"
	"sazava/replication/partition"
	"sazava/replication/replicaset"
	"sazava/storage"
	"sazava/storage/tier"
)

const (
	// concurrentSyncsMax bounds the threads that wait in fsync for flush.messages=1.
	concurrentSyncsMax = 64
	// isrLinesMax is how many changes of an ISR are logged in a minute.
	isrLinesMax = 20
)

// A Manager is the replicas of one broker.
type Manager struct {
	replicas *replicaset.Set
	work     partition.Goroutines
	server   *fetch.Server
	fetchers *follow.Pool
	mender   *mend.Mender
	tier     *tier.Tier
}

// New returns a Manager that holds no replicas until Apply.
func New(o Options, store *storage.Store) *Manager {
	m := &Manager{mender: mend.New(o.Peers), tier: o.Tier}
	m.fetchers = follow.NewPool(follow.Config{
		NodeID: o.NodeID, BrokerEpoch: func() int64 { return m.replicas.BrokerEpoch() }, Settings: o.Settings, Peers: o.Peers, Logger: o.Logger,
	})
	m.replicas = replicaset.New(partition.Host{
		NodeID: o.NodeID, Scheduler: &m.work, Propose: o.Propose, Tier: o.Tier,
		Review: m.fetchers.Review, Repair: m.mender.Add, SyncSlots: make(chan struct{}, concurrentSyncsMax), Logger: o.Logger,
		ISRLogger: o.Logger.Sample(&zerolog.BurstSampler{Burst: isrLinesMax, Period: time.Minute}),
	}, logStore{store}, o.Settings)
	store.StartMoves(m.replicas.Reopen)
	m.server = fetch.NewServer(m.replicas, o.Settings, o.CatchUp)
	return m
}

// Apply makes the replicas match a complete image, and never waits for a disk.
// Logs are made and deleted in the background: see AwaitLogs.
func (m *Manager) Apply(image *metadata.Image, brokerEpoch int64) {
	if m.tier != nil {
		m.tier.Apply(image)
		defer m.tier.Wake()
	}
	m.replicas.Apply(image, brokerEpoch)
	if m.fetchers.Resize() {
		for p := range m.replicas.All {
			p.ReviewSource()
		}
	}
}

// Partition returns this broker's replica, whatever its role. It takes no lock and does
// not wait, except that a leader's log that is yet to be made is made at once.
func (m *Manager) Partition(topic string, index int32) (*partition.Partition, error) {
	p, err := m.replicas.ByName(topic, index)
	if err != nil {
		name := metadata.TopicPartition{Topic: topic, Partition: index}
		awaitWhileMoving(context.Background(), func() replicaset.Progress { return m.replicas.Hurry(name) })
		p, err = m.replicas.ByName(topic, index)
	}
	return p, err
}

// Close fails all who wait, and returns once no log is written any more.
func (m *Manager) Close() {
	m.fetchers.Close()
	m.mender.Close()
	m.replicas.Close()
	m.work.Wait()
}

// A logStore returns the store's logs as interfaces.
type logStore struct{ *storage.Store }

func (s logStore) OpenLog(name metadata.TopicPartition, id metadata.TopicID, config *settings.Topic) (replicaset.Log, error) {
	log, err := s.Store.OpenLog(name, id, config)
	if err != nil {
		return nil, err
	}
	return log, nil
}

// Options configure one broker's replicas.
type Options struct {
	NodeID int32
	// Settings returns the broker's current settings.
	Settings func() *settings.Replication
	Peers    peer.Dialer
	// Propose asks for a change of a partition's stored state. It must not
	// block, and calls done at most once, later, on another goroutine.
	Propose func(proposal metadata.Proposal, done func(metadata.Outcome))
	// CatchUp returns once every change that was made to the metadata before the call has been applied.
	CatchUp func(context.Context) error
	// Tier is nil on a broker that has no object store.
	Tier   *tier.Tier
	Logger zerolog.Logger
}

// NewReader returns what one connection to the named listener keeps between its fetches.
func (m *Manager) NewReader(listener string) *fetch.Reader { return m.server.NewReader(listener) }
