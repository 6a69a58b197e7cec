package storage

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"sazava/protocol/records"
	"sazava/storage/epochs"
	"sazava/storage/internal/segment"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

const snapshotSuffix = ".snapshot"

// SetHighWatermark raises the high watermark, as far as the log's end at most.
func (l *Log) SetHighWatermark(offset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.highWatermark = max(l.highWatermark, min(offset, l.active().Next))
}

func (l *Log) lastStableLocked() int64 { return max(l.start, l.producers.LastStable(l.highWatermark)) }

// BeginVerification returns the guard that a transactional write must bring
// once its coordinator has confirmed the transaction, unless that is not needed.
func (l *Log) BeginVerification(producerID int64, epoch int16, firstSequence int32, now time.Time) (guard producers.Guard, needed bool, err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.producers.BeginVerification(producerID, epoch, firstSequence, now)
}

// Producers lists the log's producers by id.
func (l *Log) Producers() []producers.ProducerInfo {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.producers.Describe()
}

// ExpireProducers forgets the producers that have been idle for that long. A follower
// waits until its leader's clock agrees, or it would store their retries again once it leads.
func (l *Log) ExpireProducers(now time.Time, idle time.Duration) {
	if leaders, known := l.leadersNow(now); !known {
		return
	} else if leaders.Before(now) {
		now = leaders
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.producers.Expire(now, idle)
}

func indexAbort(s *segment.Segment, a *producers.Aborted) error {
	return s.AddAbort(abortOf(a))
}

func abortOf(a *producers.Aborted) segment.Abort {
	return segment.Abort{ProducerID: a.ProducerID, FirstOffset: a.FirstOffset, LastOffset: a.LastOffset, LastStable: a.LastStableOffset}
}

// writeSnapshot stores the producer state as that at offset. Only a segment's
// base keeps its snapshot once there is a later one. The caller holds writing.
func (l *Log) writeSnapshot(offset int64) error {
	if slices.Contains(l.snapshots, offset) {
		return nil
	}
	l.mu.Lock()
	unreplayed := l.damage.unreplayed
	content := l.producers.Snapshot()
	l.mu.Unlock()
	// A state that lacks a hole's batches must not outlive a restart, which forgets that it does.
	if len(unreplayed) > 0 && unreplayed[len(unreplayed)-1] >= l.segments[0].Base {
		return nil
	}
	if err := l.storeSnapshot(offset, content); err != nil {
		return err
	}
	return l.dropSnapshots(func(older int64) bool { return l.active().Base < older && older < offset })
}

func (l *Log) storeSnapshot(offset int64, content []byte) error {
	path := l.path(segment.Name(offset, snapshotSuffix))
	if err := vfs.WriteFile(l.fs(), path, content); err != nil {
		return err
	}
	l.snapshots = append(l.snapshots, offset)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unsynced.files, l.unsynced.dir = append(l.unsynced.files, path), true
	return nil
}

func (l *Log) dropSnapshots(unwanted func(offset int64) bool) (err error) {
	l.snapshots = slices.DeleteFunc(l.snapshots, func(offset int64) bool {
		if unwanted(offset) {
			err = errors.Join(err, l.fs().RemoveAll(l.path(segment.Name(offset, snapshotSuffix))))
		}
		return unwanted(offset)
	})
	return err
}

// restoreSnapshot returns the newest readable snapshot, or else an empty state at 0.
func (l *Log) restoreSnapshot(now time.Time) (*producers.State, int64, error) {
	for _, at := range slices.Backward(slices.Clone(l.snapshots)) {
		content, err := vfs.ReadFile(l.fs(), l.path(segment.Name(at, snapshotSuffix)))
		if err != nil {
			return nil, 0, err
		}
		if state, err := producers.Restore(content, now); err == nil {
			return state, at, nil
		}
		if err := l.dropSnapshots(func(damaged int64) bool { return damaged == at }); err != nil {
			return nil, 0, err
		}
	}
	return new(producers.State), 0, nil
}

// derived is the state that follows from a log's batches.
type derived struct {
	producers      *producers.State
	epochs         epochs.History
	firstTimestamp int64
	// unreplayed is the bases of the segments in which the replay passed over a hole.
	unreplayed []int64
	// undecided is the offsets of transactions whose markers may be in those holes.
	undecided []run
}

// rederive follows a change of the batches from trusted on. It keeps an epoch that has no batch yet.
func (l *Log) rederive(segments []segment.Segment, trusted int64) error {
	l.mu.Lock()
	history := l.epochs
	l.mu.Unlock()
	state, err := l.derive(segments, history, trusted, math.MaxInt64, time.Now())
	if err != nil {
		return err
	}
	if last := len(history) - 1; last >= 0 && history[last].Start == segments[len(segments)-1].Next {
		state.epochs = state.epochs.Begin(history[last].Epoch, history[last].Start)
	}
	l.adopt(segments, state)
	l.env.SyncSoon(l)
	return nil
}

// findHoles comes before a replay, which reads only headers and would believe damaged ones.
func (l *Log) findHoles(s *segment.Segment, history epochs.History, trusted int64) error {
	bounds := l.wholeBounds(s.Next)
	if s.Next <= trusted {
		bounds.History = history
	}
	_, err := s.Check(segment.Mark{Offset: s.Base}, s.Size, bounds.History, nil)
	if isDamage(err) {
		_, err = l.rebuild(s, bounds)
	}
	return err
}

// derive works out the state at the end of segments, and their abort indexes,
// believing snapshots, history and those indexes only below trusted. The segments
// from rebuiltFrom on have just been checked.
func (l *Log) derive(segments []segment.Segment, history epochs.History, trusted, rebuiltFrom int64, now time.Time) (d derived, err error) {
	active := &segments[len(segments)-1]
	trusted = min(trusted, active.Next)
	// Later snapshots go first and come back as the replay passes them, so one that is interrupted is resumed.
	if err := l.dropSnapshots(func(offset int64) bool { return offset > trusted }); err != nil {
		return d, err
	}
	var from int64
	if d.producers, from, err = l.restoreSnapshot(now); err != nil {
		return d, err
	}
	d.epochs = history.Before(trusted)
	for i := range segments {
		s := &segments[i]
		if s.Base > from && i > 0 && len(d.unreplayed) == 0 {
			err = l.storeSnapshot(s.Base, d.producers.Snapshot())
		}
		if err == nil && s.Next > from && s.Base < rebuiltFrom {
			err = l.findHoles(s, history, trusted)
		}
		if err == nil && s.Next > from {
			l.sealedSyncedBelow = min(l.sealedSyncedBelow, s.Base)
			err = d.replay(s, from, now)
		}
		if err != nil {
			return d, err
		}
	}
	d.firstTimestamp = now.UnixMilli()
	if first, ok, err := active.First(); err != nil && !isDamage(err) { // a read will find that
		return d, err
	} else if ok {
		d.firstTimestamp = timeOf(first, now)
	}
	return d, nil
}

func (d *derived) replay(s *segment.Segment, from int64, now time.Time) error {
	if slices.ContainsFunc(s.Holes, func(h segment.Hole) bool { return h.To > from }) {
		d.unreplayed = append(d.unreplayed, s.Base)
	}
	start, err := s.Find(from)
	if err == nil {
		err = s.CutAborts(from)
	}
	c, holes := s.Scan(start.Position), s.Holes
	for err == nil && c.Next() {
		holes = d.passHoles(holes, from, c.Position)
		b := c.Header
		if b.IsControl() {
			if b, err = c.Batch(); err != nil {
				break
			}
		}
		d.epochs = d.epochs.Begin(b.LeaderEpoch(), b.BaseOffset())
		var aborted *producers.Aborted
		if aborted, err = d.producers.Replay(b, now); err != nil {
			err = fmt.Errorf("%w: position %d of %s: %w", records.ErrCorrupt, c.Position, s.Data.Path(), err)
		} else if aborted != nil {
			err = indexAbort(s, aborted)
		}
	}
	if err = errors.Join(err, c.Err); err != nil {
		return err
	}
	d.passHoles(holes, from, s.Size)
	return s.SealAborts()
}

// passHoles notes the transactions that are open at the holes before position, and returns the later holes.
func (d *derived) passHoles(holes []segment.Hole, from, position int64) []segment.Hole {
	for ; len(holes) > 0 && holes[0].Position < position; holes = holes[1:] {
		if first := d.producers.FirstOpen(holes[0].From); first < holes[0].From && holes[0].To > from {
			d.undecided = append(d.undecided, run{first, holes[0].From})
		}
	}
	return holes
}
