package partlog

import (
	"errors"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"time"

	"sazava/internal/vfs"
	"sazava/storage/internal/segment"
)

// damagedSuffix marks bytes that recovery took out of a log although they had been synced or committed. Only people delete them.
const damagedSuffix = ".damaged"

// damagedEnding holds the time, since the same offsets may be damaged twice.
func damagedEnding() string {
	return "." + strconv.FormatInt(time.Now().UnixMilli(), 10) + damagedSuffix
}

// loadSegments returns the base of the first segment whose derived files may lag its batches.
func (l *Log) loadSegments(checkpoint Checkpoint) (trusted int64, err error) {
	trusted = math.MaxInt64
	interval := l.config.Load().IndexIntervalBytes
	for i, floor := 0, int64(0); i < len(l.segments); i++ {
		s, ceiling := &l.segments[i], int64(math.MaxInt64)
		if i+1 < len(l.segments) {
			ceiling = l.segments[i+1].Base
		}
		// A segment's indexes are synced with the first batch of the next one.
		synced := !checkpoint.Doubtful && (checkpoint.Clean || ceiling < checkpoint.RecoveryPoint)
		if synced {
			if err := s.Load(interval); !errors.Is(err, segment.ErrBadIndex) && (err != nil || !lacksTail(s, ceiling)) {
				if floor = s.Next; err != nil {
					return 0, err
				}
				continue
			}
			l.env.Logger.Warn().Str("segment", s.Data.Path()).Msg("rebuilding a missing or damaged index")
		}
		damage, err := s.Rebuild(floor, ceiling, interval)
		if err != nil {
			return 0, err
		}
		if damage == nil && lacksTail(s, ceiling) {
			damage = errors.New("the segment ends before the next begins")
		}
		if floor = s.Next; !synced || damage != nil {
			trusted = min(trusted, s.Base)
		}
		if damage == nil {
			continue
		}
		// A leap may come before the damage, and is then the place to cut.
		if leaps, err := l.leaps(checkpoint.RecoveryPoint); err != nil {
			return 0, err
		} else if !leaps {
			return trusted, l.cutAfter(i, damage, checkpoint.Doubtful || s.Next < max(checkpoint.RecoveryPoint, checkpoint.HighWatermark))
		}
	}
	return l.cutLeap(trusted, checkpoint.RecoveryPoint)
}

// leaps reports whether the active segment, if it is loaded, has a batch whose offset, which no checksum
// covers, has risen. The log once ended at its recovery point, and no compaction touches that segment.
func (l *Log) leaps(recoveryPoint int64) (bool, error) {
	s := l.active()
	if recoveryPoint <= s.Base || recoveryPoint >= s.Next {
		return false, nil
	}
	at, err := s.Find(recoveryPoint - 1)
	return err == nil && at.Offset >= recoveryPoint, err
}

func (l *Log) cutLeap(trusted, recoveryPoint int64) (int64, error) {
	if leaps, err := l.leaps(recoveryPoint); !leaps {
		return trusted, err
	}
	s := l.active()
	damage, err := s.Rebuild(s.Base, recoveryPoint, l.config.Load().IndexIntervalBytes)
	if err != nil {
		return 0, err
	}
	return min(trusted, s.Base), l.cutAfter(len(l.segments)-1, damage, true)
}

// lacksTail reports whether a segment's last batches are missing.
// Segments abut, unless an index's 32 bits could not span the gap.
func lacksTail(s *segment.Segment, nextBase int64) bool {
	return s.Next < nextBase && nextBase-s.Next < math.MaxInt32/2
}

// cutAfter ends the log with the good batches of one segment.
func (l *Log) cutAfter(last int, damage error, keep bool) error {
	s, later := &l.segments[last], slices.Clone(l.segments[last+1:])
	l.env.Logger.Warn().Err(damage).Str("log", l.dir).Int64("offset", s.Next).Bool("keptAsDamaged", keep).Msg("cutting a log")
	l.segments = l.segments[:last+1]
	slices.Reverse(later)
	if keep {
		if err := l.setAside(s, later); err != nil {
			return err
		}
	}
	if err := l.discard(later); err != nil {
		return err
	}
	return errors.Join(s.Data.Truncate(s.Size), s.Data.Sync(), l.fs().SyncDir(l.dir))
}

// setAside keeps the bytes that a cut would drop: most are good, and this may be the only replica.
func (l *Log) setAside(s *segment.Segment, later []segment.Segment) error {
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
