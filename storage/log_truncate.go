package storage

import (
	"errors"
	"math"
	"slices"
	"time"

	"sazava/storage/internal/segment"
)

// TruncateTo drops the batch that holds offset and all later ones, and rewinds
// all that was derived from them. Below the log's start, it is ResetTo.
func (l *Log) TruncateTo(offset int64) error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.Err(); err != nil {
		return err
	}
	if end := l.active().Next; offset >= end {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.epochs = l.epochs.Before(end)
		return nil
	}
	// A log that restarted within its prefix would lose the rest of that, and as leader have it deleted.
	// One that is cut within a copy disowns that copy, and with it the records that it has nowhere else.
	if start, base := l.Offsets().Start, l.segments[0].Base; offset < max(start, base) || start < base && offset < l.copiesEnd {
		return l.reset(min(offset, start))
	}
	if err := l.leaveJournal(); err != nil {
		return err
	}
	return l.rewrite(func(segments []segment.Segment) ([]segment.Segment, error) { return l.truncate(segments, offset) })
}

func (l *Log) truncate(segments []segment.Segment, offset int64) ([]segment.Segment, error) {
	kept := slices.IndexFunc(segments, func(s segment.Segment) bool { return s.Base > offset })
	if kept < 0 {
		kept = len(segments)
	}
	active, interval := &segments[kept-1], l.config.Load().IndexIntervalBytes
	cut, err := findChecked(active, offset)
	if isDamage(err) {
		if _, err = l.rebuildInUse(active, active.Next); err == nil {
			cut, err = active.Find(offset)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := l.rewindMarks(min(offset, cut.Offset)); err != nil {
		return nil, err
	}
	// The newest go first, so that a crash leaves no hole.
	slices.Reverse(segments[kept:])
	if err := l.discard(segments[kept:]); err != nil {
		return nil, err
	}
	if err = active.TruncateAt(cut, interval); errors.Is(err, segment.ErrBadIndex) {
		bounds := l.wholeBounds(cut.Offset)
		if !slices.ContainsFunc(active.Holes, func(h segment.Hole) bool { return h.End == cut.Position }) {
			bounds.Reaches = 0 // compaction may have left a gap
		}
		_, err = l.rebuild(active, bounds)
	}
	if err != nil {
		return nil, err
	}
	// Compaction may have left a gap before the cut, and then the log ends lower still.
	if err := errors.Join(l.rewindMarks(active.Next), active.CutAborts(active.Next)); err != nil {
		return nil, err
	}
	l.mu.Lock()
	history := l.epochs
	l.unsynced.dir = true // so that Close syncs the indexes that were cut
	l.mu.Unlock()
	state, err := l.derive(segments[:kept], history, active.Next, math.MaxInt64, time.Now())
	if err != nil {
		return nil, err
	}
	// A power cut must not bring the old tail back beside new batches.
	if err := errors.Join(active.Data.Sync(), l.fs().SyncDir(l.dir)); err != nil {
		return nil, err
	}
	l.adopt(segments[:kept], state)
	return segments[:kept], nil
}

// findChecked is Find that believes no damaged header, which could put a cut far too early.
func findChecked(s *segment.Segment, offset int64) (segment.Mark, error) {
	at, err := s.Find(offset)
	if err != nil {
		return at, err
	}
	from, err := s.Before(offset - 1)
	if err == nil {
		_, err = s.Check(from, at.Position+1, nil, nil)
	}
	return at, err
}

// rewindMarks comes before the files change: recovery would take a log that ends below its recovery point for damaged.
func (l *Log) rewindMarks(offset int64) error {
	l.mu.Lock()
	stored := offset < max(l.synced, l.highWatermark)
	l.synced, l.highWatermark, l.start = min(l.synced, offset), min(l.highWatermark, offset), min(l.start, offset)
	l.durability.rewind(offset)
	l.mu.Unlock()
	if err := l.rewindCompaction(offset); err != nil {
		return err
	}
	if stored {
		return l.env.CheckpointNow()
	}
	return nil
}

// adopt makes segments the log, and brings every mark within it.
func (l *Log) adopt(segments []segment.Segment, state derived) {
	active := &segments[len(segments)-1]
	l.firstTimestamp, l.sealedSyncedBelow = state.firstTimestamp, min(l.sealedSyncedBelow, active.Base)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.segments, l.producers = segments, state.producers
	if !l.prefix.exists {
		l.start = max(l.start, segments[0].Base)
	}
	l.start = min(l.start, active.Next)
	l.highWatermark = min(max(l.highWatermark, l.localStartLocked()), active.Next)
	l.synced = min(l.synced, active.Next)
	l.epochs, l.damage.unreplayed = state.epochs.From(segments[0].Base), state.unreplayed
	if l.start < segments[0].Base {
		l.epochs = l.prefix.below(segments[0].Base, l.epochs)
	}
	l.damage.undecided = state.undecided
	l.damage.unsure = l.damage.unsure && active.EndsInHole()
	c := &l.damage.checked
	c.freshFrom, c.nextFreshFrom = min(c.freshFrom, active.Next), min(c.nextFreshFrom, active.Next)
}

// ResetTo empties the log, which then starts and ends at offset.
func (l *Log) ResetTo(offset int64) error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if err := l.Err(); err != nil {
		return err
	}
	return l.reset(offset)
}

func (l *Log) reset(offset int64) error { return l.resetAbove(Prefix{Start: offset, End: offset}) }

func (l *Log) resetAbove(p Prefix) error {
	offset := p.End
	if err := l.leaveJournal(); err != nil {
		return err
	}
	return l.rewrite(func(segments []segment.Segment) ([]segment.Segment, error) {
		if err := l.rewindMarks(min(p.Start, l.Offsets().Start, segments[0].Base)); err != nil {
			return nil, err
		}
		slices.Reverse(segments)
		fresh := []segment.Segment{segment.At(l.env.Files, l.dir, offset, "")}
		if err := l.discard(segments); err != nil {
			return nil, err
		}
		// What was derived from the old segments must be gone for good before there is a new one.
		if err := errors.Join(l.dropSnapshots(func(int64) bool { return true }), l.fs().RemoveAll(l.path(epochsFile)), l.dropPrefix(), l.fs().SyncDir(l.dir)); err != nil {
			return nil, err
		}
		state, err := l.layPrefix(p)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(fresh[0].Create(), l.fs().SyncDir(l.dir)); err != nil {
			return nil, err
		}
		// A replay makes no folder for a log whose recovery point is above 0.
		if l.unsynced.folder {
			if err := l.syncMetadata(&syncJob{unsynced: l.unsynced}); err != nil {
				return nil, err
			}
		}
		l.storedEpochs, l.copiesEnd = nil, 0
		l.mu.Lock()
		l.start = p.Start
		l.mu.Unlock()
		l.adopt(fresh, derived{producers: state})
		l.mu.Lock()
		defer l.mu.Unlock()
		l.synced = offset
		return fresh, nil
	})
}
