package storage

import (
	"context"
	"slices"
	"sync/atomic"

	"sazava/internal/metadata"
	"sazava/internal/wake"
)

// seen is how far the broker has seen the cluster's metadata go. Each directory
// copies it into its meta.properties, so that a start can tell when the
// metadata has gone back, or when its release is too old.
type seen struct {
	brokerEpoch atomic.Int64
	level       atomic.Int32
	revision    atomic.Int64
	// recorded is notified after each attempt to copy.
	recorded wake.Signal
}

// NoteBrokerEpoch has the directories note an epoch of this broker soon, so that
// metadata that was rewound is noticed. It never waits.
func (s *Store) NoteBrokerEpoch(epoch int64) {
	for old := s.seen.brokerEpoch.Load(); old < epoch; old = s.seen.brokerEpoch.Load() {
		s.seen.brokerEpoch.CompareAndSwap(old, epoch)
	}
}

// RecordBrokerEpoch is NoteBrokerEpoch that waits for the disks. Call it once the
// broker is ready: until then, an unclean stop stays on record through any clean one.
func (s *Store) RecordBrokerEpoch(epoch int64) error {
	s.NoteBrokerEpoch(epoch)
	s.admitted.Store(true)
	for _, d := range s.dirs {
		d.recordSeen()
	}
	return s.errIfAllFailed()
}

// RecordLevel has the directories note the cluster's level soon. It never waits.
func (s *Store) RecordLevel(level metadata.Level) { s.seen.level.Store(int32(level)) }

// RecordRevision has the directories note the revision of the broker's bookmark, and returns
// once one of them has, so that a stalled disk beside a sound one delays nothing. Calls must not overlap.
func (s *Store) RecordRevision(ctx context.Context, revision int64) error {
	s.seen.revision.Store(revision)
	for _, d := range s.dirs {
		d.seenDue.Notify()
	}
	for !slices.ContainsFunc(s.dirs, func(d *directory) bool { return d.recordedRevision.Load() >= revision }) {
		select {
		case <-s.seen.recorded:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// recordSeen leaves a shortage of space to its next call.
func (d *directory) recordSeen() {
	if d.Err() != nil {
		return
	}
	seen := &d.store.seen
	revision := seen.revision.Load()
	if err := d.RecordSeen(seen.brokerEpoch.Load(), metadata.Level(seen.level.Load()), revision); err != nil {
		_ = d.refuse(err) // It logs a failure.
		return
	}
	d.recordedLevel.Store(int32(d.Meta().Level))
	for old := d.recordedRevision.Load(); old < revision; old = d.recordedRevision.Load() {
		d.recordedRevision.CompareAndSwap(old, revision)
	}
	seen.recorded.Notify()
}
