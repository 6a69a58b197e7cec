// Package partition drives one replica: it does to the log what package replica
// decides, and wakes whoever waits for the result.
//
// # Invariants
//
//   - writeMu orders everything that changes the log's records, and each holder
//     checks the role once it has it. mu comes second and is never held across
//     I/O, so a stalled disk delays no fetch, timer or loss of leadership.
//   - The journal syncs most records, and says so through LogSynced. Any other fsync runs
//     under neither lock, on a goroutine that exists only for it.
//   - Waiters are only signalled. None of them runs under a lock of this package.
//   - An idle partition has no goroutine and no running timer.
//   - Every error that leaves for a client carries a Kafka code.
package partition

import (
	"errors"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/replication/replica"
	"sazava/storage"
	"sazava/storage/tier"
)

// A Host is what the partitions of one broker share. Its functions are called
// under a partition's lock, and must not block.
type Host struct {
	NodeID      int32
	Cluster     replica.Cluster
	Scheduler   Scheduler
	BrokerEpoch func() int64
	Propose     func(metadata.Proposal, func(metadata.Outcome))
	// Review asks a leader's fetcher to look at the partition again.
	Review func(p *Partition, leader int32, urgent bool)
	// Repair asks for calls of Patch until the partition has no Damage.
	Repair func(*Partition)
	// Tier is nil on a broker that has no object store.
	Tier *tier.Tier
	// SyncSlots bounds the fsyncs, and so the threads, at work at once.
	SyncSlots chan struct{}
	Logger    zerolog.Logger
	// ISRLogger is sampled, since one broker's return changes thousands of ISRs.
	ISRLogger zerolog.Logger
}

// A Partition is one replica, and is safe for concurrent use.
type Partition struct {
	Name    metadata.TopicPartition
	TopicID metadata.TopicID
	host    *Host
	// log is nil if it could not be opened, and then the replica has failed.
	log Log

	writeMu sync.Mutex
	// doubted is set, under writeMu, once a leader has made the replica drop its last epoch.
	doubted bool

	mu     sync.Mutex
	core   *replica.Replica
	config *settings.Topic
	closed bool
	// flushes makes only synced records count. awaitsJournal is set while some wait for the journal, and synced is how far the core knows them to be.
	flushes, awaitsJournal bool
	synced                 int64
	// source is the leader whose fetcher knows of this partition, as of sourceEpoch.
	source, sourceEpoch int32
	// highWatermark and removalBound are what the log was last told.
	highWatermark, removalBound int64
	syncing, mending, probing   bool
	lagMax                      time.Duration
	timer                       Timer
	// timerAt is zero while the timer does not run.
	timerAt time.Time

	// remote is nil until the replica needs it. It does not lead while its log ends below restoresTo.
	remote     *tier.Replica
	restoresTo int64
	// emptyIn is a leader epoch in which the store has nothing more for an empty log. That holds for the first.
	emptyIn int32

	waiters              []waiter
	consumers, followers watchList

	traffic traffic
}

// New returns a partition that has no role until Apply. A nil log makes it step out.
func New(host *Host, name metadata.TopicPartition, id metadata.TopicID, log Log) *Partition {
	p := &Partition{Name: name, TopicID: id, host: host, log: log, source: metadata.NoLeader}
	if log == nil {
		p.core = replica.New(host.NodeID, host.Cluster, -1)
		p.core.Fail()
		return p
	}
	p.core = replica.New(host.NodeID, host.Cluster, log.LastEpoch())
	p.core.SetFull(log.Full())
	log.SetFollowing(true)
	if log.LostRecords() {
		p.core.LoseRecords()
	}
	return p
}

// Apply takes a stored state and settings, and never waits for a disk. If they make
// it the leader, it leads on return, or else once the write that is under way has ended.
func (p *Partition) Apply(state *metadata.Partition, config *settings.Topic, lagMax time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	reconfigure := p.config != nil && p.config != config && p.log != nil
	now := p.host.Scheduler.Now()
	p.config, p.lagMax = config, lagMax
	// Below level 2 there is no journal, and the other replicas may be of a release that does not sync.
	p.flushes = config.FlushMessages == 1 || config.SyncsWrites() && p.host.Cluster.Level() >= metadata.Level2
	p.core.Configure(replica.Config{MinISR: config.MinInSyncReplicas, LagMax: lagMax, Flush: p.flushes, FlushAcksOne: config.FlushMessages == 1})
	p.core.Apply(state, now)
	p.announce(now)
	if reconfigure {
		p.log.Configure(config)
	}
	p.leadSoon()
}

// Elected reports whether the replica is about to lead, but waits for a write to end.
func (p *Partition) Elected() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.core.Elected() && !p.restoring()
}

// leadIfElected records the epoch before any append in it, or a quick second election
// would cut at the wrong place. It does no I/O, and needs writeMu and mu held.
func (p *Partition) leadIfElected() {
	if !p.core.Elected() || p.restoring() {
		return
	}
	if _, err := p.log.BeginEpoch(p.core.State().LeaderEpoch); err != nil {
		p.fail(err)
		return
	}
	now, offsets := p.host.Scheduler.Now(), p.log.Offsets()
	p.highWatermark, p.awaitsJournal = offsets.HighWatermark, false
	p.core.Lead(replica.Log{HighWatermark: offsets.HighWatermark, Synced: offsets.Synced, End: offsets.End}, now)
	p.announce(now)
}

// Rejudge follows a change among the brokers, which bears on who may join the ISR.
func (p *Partition) Rejudge() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.react(p.host.Scheduler.Now())
	p.wakeWaiters(everyone)
}

// LogChanged follows what the log did by itself: retention, compaction, running out of room, or failing.
func (p *Partition) LogChanged() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.checkHealth() {
		return
	}
	if p.core.Leads() {
		p.boundRemoval()
	}
	p.wakeAll()
	p.reviewSource()
}

// ReviewSource has the fetchers look at a follower again.
func (p *Partition) ReviewSource() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reviewSource()
}

func (p *Partition) reviewSource() {
	if p.source != metadata.NoLeader {
		p.host.Review(p, p.source, false)
	}
}

// checkHealth reports whether the log has failed, and takes the replica out of service if so.
func (p *Partition) checkHealth() (failed bool) {
	p.core.SetFull(p.log.Full())
	if err := p.log.Err(); err != nil {
		p.fail(err)
	} else if !p.mending {
		p.reportDamage()
		p.react(p.host.Scheduler.Now())
	}
	return p.core.Failed()
}

func (p *Partition) fail(err error) {
	if p.closed || p.core.Failed() {
		return
	}
	switch {
	case !errors.Is(err, storage.ErrNeedsMending):
		p.host.Logger.Error().Err(err).Stringer("partition", p.Name).Msg("a log has failed; its replica goes offline")
		p.core.Fail()
	case p.core.Mending() || p.log.Err() == nil:
		return
	default:
		p.core.Interrupt()
	}
	p.announce(p.host.Scheduler.Now())
}

// Close fails all waiters. The log is no longer written once it returns.
func (p *Partition) Close() {
	p.Retire()
	p.writeMu.Lock()
	defer p.writeMu.Unlock()
}

// Retire is Close without the wait for a write that is under way.
func (p *Partition) Retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.retire()
}

func (p *Partition) retire() {
	p.closed = true
	p.core.Retire()
	p.announce(p.host.Scheduler.Now())
	if p.timer != nil {
		p.timer.Stop()
	}
}

// Closed reports whether Close was called.
func (p *Partition) Closed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.closed
}

// ErrNotFollowing tells a fetcher that the partition is no longer its own.
var ErrNotFollowing = errors.New("the replica does not follow this leader in this epoch")

// RetireIfSettled is Retire for a replica that a new one, given that state, could stand in for.
func (p *Partition) RetireIfSettled(state *metadata.Partition) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || !p.core.SettledAt(state) {
		return false
	}
	p.retire()
	return true
}

// AddFollowerLags adds, by broker, the records that each follower lacks.
func (p *Partition) AddFollowerLags(lags map[int32]int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.core.AddFollowerLags(lags)
}
