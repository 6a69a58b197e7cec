package storage

import (
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"sazava/storage/epochs"
	"sazava/storage/internal/segment"
	"sazava/storage/vfs"
)

// damagedSuffix marks bytes that were taken out of a log although they had been synced or committed. Only people delete them.
const damagedSuffix = ".damaged"

// damagedEnding holds the time, since the same offsets may be damaged twice.
func damagedEnding() string {
	return "." + strconv.FormatInt(time.Now().UnixMilli(), 10) + damagedSuffix
}

// loadSegments returns the base of the first segment whose derived files may lag its batches.
// It has rebuilt that one and all that follow.
func (l *Log) loadSegments(checkpoint Checkpoint) (trusted int64, err error) {
	trusted = math.MaxInt64
	for i := range l.segments {
		s, bounds := &l.segments[i], l.boundsOnLoad(i, checkpoint)
		// A segment's indexes are synced with the first batch of the next one.
		synced := !checkpoint.Doubtful && (checkpoint.Clean || bounds.Ceiling < checkpoint.RecoveryPoint)
		if synced {
			err := s.Load(l.config.Load().IndexIntervalBytes)
			if err == nil && (endsAt(s, bounds.Reaches) || s.Next <= bounds.Ceiling && bounds.Ceiling <= l.compaction.gapsBelow) {
				continue
			} else if err != nil && !errors.Is(err, segment.ErrBadIndex) {
				return 0, err
			}
			l.env.Logger.Warn().Str("segment", s.Data.Path()).Msg("rebuilding a missing or damaged index")
		}
		if i+1 < len(l.segments) {
			bounds.EpochAfter = l.segments[i+1].FirstEpoch()
		}
		found, err := l.rebuild(s, bounds)
		if err != nil {
			return 0, err
		}
		if !synced || found.Torn {
			trusted = min(trusted, s.Base)
		}
		if found.Torn {
			return trusted, l.cutAfter(i, checkpoint.Doubtful || s.Next < checkpoint.HighWatermark)
		}
	}
	return trusted, nil
}

func (l *Log) boundsOnLoad(i int, checkpoint Checkpoint) segment.Bounds {
	bounds := segment.Bounds{
		Ceiling: math.MaxInt64, Reaches: checkpoint.RecoveryPoint, Synced: checkpoint.RecoveryPoint, Committed: checkpoint.HighWatermark,
		Gapless: !l.compaction.mayHaveGaps.Load(), EpochAfter: epochs.None,
	}
	if checkpoint.Doubtful {
		bounds.Committed = math.MaxInt64
	}
	if i+1 < len(l.segments) {
		bounds.Ceiling, bounds.Reaches = l.segments[i+1].Base, l.segments[i+1].Base
	}
	if bounds.Ceiling <= l.compaction.gapsBelow {
		bounds.Reaches = 0
	}
	return bounds
}

// wholeBounds are those of a segment that is known to end at next, with nothing torn.
func (l *Log) wholeBounds(next int64) segment.Bounds {
	return segment.Bounds{
		Ceiling: next, Reaches: next, Synced: math.MaxInt64, Gapless: !l.compaction.mayHaveGaps.Load(), EpochAfter: epochs.None,
	}
}

// endsAt reports whether a segment's last batch is where it should be.
// Segments abut, unless an index's 32 bits could not span the gap.
func endsAt(s *segment.Segment, next int64) bool {
	return s.Next == next || s.Next >= s.Base && s.Next-s.Base <= math.MaxInt32 && next-s.Next >= math.MaxInt32/2
}

// cutAfter ends the log with the batches that come before a torn write.
func (l *Log) cutAfter(last int, keep bool) error {
	s, later := &l.segments[last], slices.Clone(l.segments[last+1:])
	l.env.Logger.Warn().Str("log", l.dir).Int64("offset", s.Next).Bool("keptAsDamaged", keep).Msg("cutting a torn tail off a log")
	l.segments = l.segments[:last+1]
	slices.Reverse(later)
	if keep {
		if err := l.keepTail(s, later); err != nil {
			return err
		}
	}
	if err := l.discard(later); err != nil {
		return err
	}
	// Kafka would cut the same tail off its own name for the file, but needs it to know that later segments go too.
	if len(later) > 0 {
		if err := s.Unlink(s.Size); err != nil {
			return err
		}
	}
	return errors.Join(s.Data.Truncate(s.Size), s.Data.Sync(), l.fs().SyncDir(l.dir))
}

// keepTail keeps the bytes that a cut would drop, since this may be the only replica.
func (l *Log) keepTail(s *segment.Segment, later []segment.Segment) error {
	suffix := damagedEnding()
	for i := range later {
		if err := l.fs().Rename(later[i].Data.Path(), later[i].Data.Path()+suffix); err != nil {
			return err
		}
	}
	path := l.path(segment.Name(s.Next, segment.LogSuffix+".tail"+suffix))
	return vfs.With(l.fs(), path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, func(kept vfs.File) error {
		return s.Data.With(func(data vfs.File) error {
			_, err := io.Copy(io.NewOffsetWriter(kept, 0), io.NewSectionReader(data, s.Size, math.MaxInt32))
			return errors.Join(err, kept.Sync())
		})
	})
}

// doubtTail follows a load that ended in a hole. Nothing says for sure which offsets and epochs
// that held, so the replica must not be elected over one that knows.
func (l *Log) doubtTail() {
	if s := l.active(); s.EndsInHole() {
		l.lostRecords, l.damage.unsure, l.damage.unsureFrom = true, true, s.Holes[len(s.Holes)-1].From
	}
}

// UnsureTail returns where the damage begins that the log has ended in since it was loaded.
// A follower that nobody counts on truncates there.
func (l *Log) UnsureTail() (from int64, unsure bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, d := l.active(), &l.damage
	return d.unsureFrom, d.unsure && s.EndsInHole() && s.Holes[len(s.Holes)-1].From == d.unsureFrom
}
