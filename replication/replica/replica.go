// Package replica decides what one broker's copy of one partition may do. It
// has no clock, lock or I/O: its driver tells it what happened, then asks for
// HighWatermark, NextProposal and NextDeadline.
//
// # Invariants
//
//   - Only rising partition epochs are applied.
//   - A leader's high watermark never falls, and passes only what the stored
//     ISR and every proposed addition hold. It stands still below min ISR, and
//     while the ELR is not empty.
//   - At most one proposal is out, until its outcome is certain.
//   - A replica whose disk failed, or that lost records, or whose log is
//     newer than the metadata, neither leads nor follows until the stored state says so.
//   - A damaged log is cut only once it is stored that another replica leads.
package replica

import (
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
)

// A Cluster tells who is registered now.
type Cluster interface {
	// Broker returns nil for a broker that is not.
	Broker(id int32) *metadata.Broker
	Level() metadata.Level
}

// Config holds the settings that a replica obeys.
type Config struct {
	// MinISR is 0 if min.insync.replicas is unset.
	MinISR int32
	LagMax time.Duration
	// Flush makes only synced records count as held.
	Flush bool
	// FlushAcksOne makes acks=1 wait until the leader holds the record.
	FlushAcksOne bool
}

type health int8

const (
	healthy health = iota
	lostRecords
	failed
)

// A Replica is not safe for concurrent use.
type Replica struct {
	self    int32
	cluster Cluster
	config  Config
	health  health
	// damaged is a log with a bad batch, and mending one that its driver is cutting or loading again.
	damaged, mending bool
	// full is a log whose disk has no room.
	full bool
	// stalledEpoch is a leader epoch that the disk kept this replica from beginning.
	stalledEpoch int32
	// loggedEpoch is the log's last epoch when it was opened.
	loggedEpoch int32

	state *metadata.Partition
	// storedEpoch is the highest partition epoch heard of. An outcome can tell
	// of a new leader before the image does; until then the replica is idle.
	storedEpoch int32
	// term is nil unless this replica leads.
	term *term

	proposal *metadata.Proposal
	// retryAt, unless zero, holds back the next proposal.
	retryAt time.Time
}

// New returns a replica that has no role until Apply, given the last epoch in its log.
func New(self int32, cluster Cluster, loggedEpoch int32) *Replica {
	return &Replica{
		self: self, cluster: cluster, loggedEpoch: loggedEpoch, storedEpoch: -1, stalledEpoch: -1,
		state: &metadata.Partition{Leader: metadata.NoLeader, LeaderEpoch: -1, PartitionEpoch: -1},
	}
}

// Reopen takes the last epoch of a log that was cut before the first Apply.
func (r *Replica) Reopen(loggedEpoch int32) { r.loggedEpoch = loggedEpoch }

// Configure replaces the settings.
func (r *Replica) Configure(config Config) {
	r.config = config
	r.advance()
}

// Apply takes a stored state, unless a later one is known. Ask Elected afterwards.
func (r *Replica) Apply(state *metadata.Partition, now time.Time) {
	if state.PartitionEpoch < r.storedEpoch || state.PartitionEpoch == r.state.PartitionEpoch {
		return
	}
	previous := r.state
	r.state, r.storedEpoch, r.retryAt = state, state.PartitionEpoch, time.Time{}
	if state.LeaderEpoch != previous.LeaderEpoch || state.Leader != r.self {
		r.term = nil
	}
	if r.term != nil {
		r.track(previous.ISR, now)
		r.advance()
	}
}

// State returns the stored state that the replica acts on.
func (r *Replica) State() *metadata.Partition { return r.state }

func (r *Replica) active() bool {
	return r.health == healthy && !r.mending && r.state.PartitionEpoch == r.storedEpoch && !r.rewound()
}

// rewound reports that the metadata is older than the log, as after a restore. Its epochs would be used twice.
func (r *Replica) rewound() bool { return r.state.LeaderEpoch < r.loggedEpoch }

// Elected reports that the driver must record the epoch in the log, and call Lead.
func (r *Replica) Elected() bool { return r.active() && r.state.Leader == r.self && r.term == nil }

// Leads reports whether the replica takes writes.
func (r *Replica) Leads() bool { return r.term != nil }

// Source returns the broker to fetch from, or metadata.NoLeader.
func (r *Replica) Source() int32 {
	if !r.active() || r.state.Leader == r.self {
		return metadata.NoLeader
	}
	return r.state.Leader
}

// InSync reports whether a broker is in the stored ISR.
func (r *Replica) InSync(broker int32) bool { return slices.Contains(r.state.ISR, broker) }

// Fail takes the replica out of service for good.
func (r *Replica) Fail() { r.health, r.term = failed, nil }

// LoseRecords takes the replica out of service until it is stored that nobody counts on it.
func (r *Replica) LoseRecords() { r.health, r.term = max(r.health, lostRecords), nil }

// Retire ends the replica's every role: its topic is gone, or it is being closed.
func (r *Replica) Retire() { r.storedEpoch, r.term = math.MaxInt32, nil }

// Failed reports whether Fail was called.
func (r *Replica) Failed() bool { return r.health == failed }

// CheckEpoch judges the leader epoch that a request takes to be current. A negative one passes.
func (r *Replica) CheckEpoch(epoch int32) error {
	switch {
	case r.health == failed:
		return kerr.KafkaStorageError
	case epoch >= 0 && epoch < r.state.LeaderEpoch:
		return kerr.FencedLeaderEpoch
	case epoch > r.state.LeaderEpoch:
		return kerr.UnknownLeaderEpoch
	case !r.active():
		return kerr.NotLeaderForPartition
	}
	return nil
}

// CheckLeader is CheckEpoch for a request that only the leader may serve.
func (r *Replica) CheckLeader(epoch int32) error {
	if err := r.CheckEpoch(epoch); err != nil {
		return err
	}
	if r.term == nil {
		return kerr.NotLeaderForPartition
	}
	return nil
}

// CheckConsumer is CheckEpoch for a consumer that may read from a follower. One
// that is out of sync sends it back to the leader, or it would fall behind too.
func (r *Replica) CheckConsumer(epoch int32) error {
	if err := r.CheckEpoch(epoch); err != nil {
		return err
	}
	if r.term == nil && (r.Source() == metadata.NoLeader || !r.InSync(r.self)) {
		return kerr.NotLeaderForPartition
	}
	return nil
}

// SettledAt reports whether the replica is sound, acts on that stored state, and waits to hear of no other.
func (r *Replica) SettledAt(state *metadata.Partition) bool {
	return r.active() && !r.damaged && r.proposal == nil && r.storedEpoch == state.PartitionEpoch
}
