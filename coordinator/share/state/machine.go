// Package state is the state machine of one partition of __share_group_state:
// the stored delivery state of share groups, in Kafka's records.
//
// # Invariants
//
//   - Nothing here reads a clock, does I/O or depends on the order of a map.
//   - Only the leader that read a state last may write it, and a reset or a
//     deletion ends that right. So a write that commits proves that its sender's copy is current.
//   - Every call may be repeated.
//   - Records are pruned only below the last snapshot of every state.
//
// # Concurrency
//
// A Machine has one caller at a time.
package state

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/shard"
	"sazava/coordinator/share/delivery"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// NoLeader is the leader epoch of a state that no leader has read since it was initialised.
const NoLeader int32 = -1

// About what a state and each of its ranges take on the heap.
const entryBytes, rangeBytes = 250, 24

// A Partition is the stored state under one Key.
type Partition struct {
	delivery.Stored
	// StateEpoch rises with each reset. LeaderEpoch is that of the leader that read the state last.
	StateEpoch, LeaderEpoch int32
	// ReadSince is set only by Read, for a state that a leader has read and left without a start, as Kafka
	// does until the first acknowledgement. It is when the state was made, in Unix milliseconds.
	ReadSince int64
}

// Options is what a Machine takes from outside.
type Options struct {
	Settings func() *settings.Coordinator
	Image    func() *metadata.Image
	// Prune asks for the log's records below an offset to be deleted. It must not block.
	Prune func(below int64)
	// Budget, unless nil, bounds the memory that requests can make the machine take.
	Budget *shard.Budget
}

// A Machine holds the states of one shard.
type Machine struct {
	options Options
	entries map[Key]*entry
	account shard.Account
	// records counts those in the log since it was last pruned, and end is the offset after them.
	records, end int64
	// sweepAt is zero while there is nothing to sweep.
	sweepAt time.Time
	loaded  bool
}

type entry struct {
	value
	// updates counts the records since the snapshot.
	updates int32
}

func (e *entry) size(key Key) int64 {
	if e == nil {
		return 0
	}
	return int64(entryBytes + len(key.Group) + rangeBytes*len(e.Ranges))
}

// New returns a Machine with no states.
func New(options Options) *Machine {
	return &Machine{options: options, entries: map[Key]*entry{}, account: shard.Account{Budget: options.Budget}}
}

// Replay applies one record. An update whose snapshot has been pruned is followed by a newer snapshot, or a tombstone.
func (m *Machine) Replay(r shard.Record, at shard.Position) error {
	m.records, m.end = m.records+1, at.Offset+1
	if m.loaded {
		m.scheduleSweep(at.Timestamp)
	}
	reader := kbin.Reader{Src: r.Key}
	recordType := reader.Int16()
	if recordType != snapshotType && recordType != updateType {
		return nil
	}
	key := Key{Group: reader.String(), Topic: reader.Uuid(), Partition: reader.Int32()}
	err := reader.Complete()
	var v value
	if err == nil && r.Value != nil {
		v, err = readValue(recordType, r.Value)
	}
	if err != nil {
		return fmt.Errorf("record at offset %d: %w", at.Offset, err)
	}
	e := m.entries[key]
	before := e.size(key)
	switch {
	case r.Value == nil:
		e = nil
		delete(m.entries, key)
	case recordType == snapshotType:
		v.Stored = delivery.Stored{Start: v.Start}.Merge(v.Stored)
		e = &entry{value: v}
		m.entries[key] = e
	case e != nil:
		e.Stored, e.LeaderEpoch, e.updates = e.Merge(v.Stored), max(e.LeaderEpoch, v.LeaderEpoch), e.updates+1
	}
	m.account.Add(shard.Usage{Stored: e.size(key) - before})
	return nil
}

// ReplayMarker has nothing to do, since no transaction writes to the topic.
func (*Machine) ReplayMarker(int64, bool) {}

// Loaded sweeps at once, since topics may have gone while nobody served the shard.
func (m *Machine) Loaded(now time.Time) {
	m.loaded = true
	m.account.Open()
	if m.records > 0 {
		m.sweepAt = now
	}
}

// Unloaded gives the machine's memory back to the budget.
func (m *Machine) Unloaded() { m.account.Close() }

// Initialize gives a key a state with no deliveries, unless it has one of that epoch or a later one.
func (m *Machine) Initialize(key Key, stateEpoch int32, start int64, now time.Time) (shard.Decision, error) {
	e := m.entries[key]
	v := value{Partition: Partition{Stored: delivery.Stored{Start: max(start, delivery.NoStart)}, StateEpoch: stateEpoch, LeaderEpoch: NoLeader}, createdAt: now.UnixMilli()}
	switch {
	case e == nil:
		if err := m.account.Admit(shard.Usage{Stored: new(entry).size(key)}, now); err != nil {
			return shard.Decision{}, err
		}
	case e.StateEpoch > stateEpoch:
		return shard.Decision{}, errStateEpoch(e, stateEpoch)
	case e.StateEpoch == stateEpoch:
		return shard.Decision{}, nil
	default:
		v.snapshotEpoch = e.snapshotEpoch
	}
	return decision(snapshot(key, v, now)), nil
}

// Read returns a state to the partition's leader, and fences those before it.
func (m *Machine) Read(key Key, leaderEpoch int32, now time.Time) (Partition, shard.Decision, error) {
	e := m.entries[key]
	switch {
	case e == nil:
		return Partition{}, shard.Decision{}, kafkaerr.New(kerr.InvalidRequest, "share group %q has no state for the partition: no member has been assigned it", key.Group)
	case leaderEpoch == NoLeader || leaderEpoch == e.LeaderEpoch:
		return e.read(), shard.Decision{}, nil
	case leaderEpoch < e.LeaderEpoch:
		return Partition{}, shard.Decision{}, errLeaderEpoch(e, leaderEpoch)
	}
	read := e.read()
	read.LeaderEpoch = leaderEpoch
	return read, m.update(key, e, leaderEpoch, delivery.Stored{Start: e.Start}, now), nil
}

func (e *entry) read() Partition {
	read := e.Partition
	if e.Start == delivery.NoStart && e.LeaderEpoch != NoLeader {
		read.ReadSince = e.createdAt
	}
	return read
}

// Write merges a change. It writes a record even for an empty one, since only a commit shows that this shard is not deposed.
func (m *Machine) Write(key Key, change Partition, now time.Time) (shard.Decision, error) {
	e := m.entries[key]
	switch err := checkRanges(change.Ranges); {
	case err != nil:
		return shard.Decision{}, kafkaerr.Wrap(kerr.InvalidRequest, err)
	case e == nil:
		return shard.Decision{}, kafkaerr.New(kerr.FencedStateEpoch, "the state has been deleted")
	case change.LeaderEpoch < e.LeaderEpoch:
		return shard.Decision{}, errLeaderEpoch(e, change.LeaderEpoch)
	case change.StateEpoch != e.StateEpoch || change.LeaderEpoch != e.LeaderEpoch:
		return shard.Decision{}, errStateEpoch(e, change.StateEpoch)
	}
	return m.update(key, e, e.LeaderEpoch, change.Stored, now), nil
}

// Delete removes a state, if there is one.
func (m *Machine) Delete(key Key) shard.Decision {
	if m.entries[key] == nil {
		return shard.Decision{}
	}
	return decision(shard.Record{Key: key.encode(snapshotType)})
}

// Summary returns a state without fencing anyone. A key that has none gets NoStart.
func (m *Machine) Summary(key Key) Partition {
	if e := m.entries[key]; e != nil {
		return e.Partition
	}
	return Partition{Stored: delivery.Stored{Start: delivery.NoStart}, LeaderEpoch: NoLeader}
}

func (m *Machine) update(key Key, e *entry, leaderEpoch int32, change delivery.Stored, now time.Time) shard.Decision {
	v := e.value
	v.Stored, v.LeaderEpoch = e.Merge(change), leaderEpoch
	if e.updates >= m.options.Settings().ShareCoordinatorUpdateRecordsPerSnapshot {
		return decision(snapshot(key, v, now))
	}
	finished := v.Finished()
	v.Ranges = change.Ranges
	return decision(shard.Record{Key: key.encode(updateType), Value: v.encode(updateType, finished)})
}

func snapshot(key Key, v value, now time.Time) shard.Record {
	v.snapshotEpoch, v.writtenAt = v.snapshotEpoch+1, now.UnixMilli()
	return shard.Record{Key: key.encode(snapshotType), Value: v.encode(snapshotType, v.Finished())}
}

func decision(r shard.Record) shard.Decision { return shard.Decision{Records: []shard.Record{r}} }

func errStateEpoch(e *entry, sent int32) error {
	return kafkaerr.New(kerr.FencedStateEpoch, "the state has been reset: its epoch is %d, and the caller's %d", e.StateEpoch, sent)
}

func errLeaderEpoch(e *entry, sent int32) error {
	return kafkaerr.New(kerr.FencedLeaderEpoch, "the leader of epoch %d has read the state, and the caller's epoch is %d", e.LeaderEpoch, sent)
}
