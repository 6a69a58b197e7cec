package state

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"sazava/coordinator/shard"
	"sazava/internal/metadata"
)

// garbageMax is how many needless records bring the next sweep forward. It bounds the time that a load takes.
const garbageMax = 100_000

const topicsDeleted shard.News = 1

// NewsOf returns what the step from one image to the next means to the states, which is mostly nothing.
func NewsOf(previous, image *metadata.Image) shard.News {
	for before, after := range image.ChangedTopics(previous) {
		if before != nil && (after == nil || after.ID != before.ID) {
			return topicsDeleted
		}
	}
	return 0
}

// Hear takes what NewsOf gave.
func (m *Machine) Hear(_ shard.News, now time.Time) shard.Decision {
	if len(m.entries) > 0 {
		m.sweepAt = now
	}
	return shard.Decision{}
}

// isWorthPruning holds once at least half of the log is needless, so that rewriting the rest costs no more than writing did.
func (m *Machine) isWorthPruning() bool {
	return m.records > 0 && m.records >= 2*int64(len(m.entries))
}

func (m *Machine) scheduleSweep(now time.Time) {
	if m.records >= garbageMax+2*int64(len(m.entries)) {
		m.sweepAt = now
	} else if m.sweepAt.IsZero() {
		m.sweepAt = now.Add(m.options.Settings().ShareCoordinatorStateTopicPruneInterval)
	}
}

// NextDeadline is when Tick is due.
func (m *Machine) NextDeadline() time.Time { return m.sweepAt }

// Tick removes the states of deleted topics. If it is worth it, it also writes all others afresh, and has the log pruned up to them.
func (m *Machine) Tick(now time.Time) shard.Decision {
	image, prunes, below := m.options.Image(), m.isWorthPruning(), m.end
	var pruned int64
	d := shard.Decision{Separable: true}
	for _, key := range slices.SortedFunc(maps.Keys(m.entries), compareKeys) {
		if image.TopicByID(key.Topic) == nil {
			d.Records = append(d.Records, shard.Record{Key: key.encode(snapshotType)})
		} else if prunes {
			d.Records = append(d.Records, snapshot(key, m.entries[key].value, now))
		}
	}
	m.sweepAt = time.Time{}
	if prunes {
		m.records, pruned = 0, m.records
	}
	d.OnCommit = []func(error){func(err error) {
		if err != nil {
			m.records, m.sweepAt = m.records+pruned, now
		} else if prunes {
			m.options.Prune(below)
		}
	}}
	return d
}

func compareKeys(a, b Key) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), bytes.Compare(a.Topic[:], b.Topic[:]), cmp.Compare(a.Partition, b.Partition))
}
