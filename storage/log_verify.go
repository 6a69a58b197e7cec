package storage

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"sazava/storage/epochs"
	"sazava/storage/internal/openfile"
	"sazava/storage/internal/segment"
)

// suspicionRest is how long a place that was suspected, and found sound, is not read again.
const suspicionRest = 10 * time.Second

// damage is what a Log knows of the soundness of its batches, besides the holes of its segments. It changes under mu.
type damage struct {
	checked checked
	// suspect was last given to Suspect. It awaits a check while suspected is set.
	suspect   int64
	suspected bool
	checkedAt time.Time
	// epochsDoubted is set once the history was derived anew because it contradicted the batches.
	epochsDoubted bool
	// unreplayed is the bases of the segments whose holes are missing from the producers' state.
	unreplayed []int64
	// undecided is the offsets of transactions whose markers may be in those holes. Nothing judges them meanwhile.
	undecided []run
	// unsureFrom is where a hole began that ended the log when it was loaded, while unsure is set.
	unsureFrom int64
	unsure     bool
	// unreadableSince is when an I/O error first kept a hole from being given up.
	unreadableSince time.Time
	// audited is the segments, of those below loadedEnd, whose index of aborts has been checked.
	audited   []*openfile.File
	loadedEnd int64
	// emptiedBelow is past every batch with no records that the log has met since it was loaded.
	emptiedBelow int64
}

// historyLocked returns the epochs that batches are held against.
func (l *Log) historyLocked() epochs.History {
	if l.damage.epochsDoubted {
		return nil
	}
	return l.epochs
}

// Suspect has the segment that holds offset checked soon. It never waits for I/O.
func (l *Log) Suspect(offset int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if d := &l.damage; offset != d.suspect || time.Since(d.checkedAt) > suspicionRest {
		d.suspect, d.suspected = offset, true
		l.env.VerifySoon()
	}
}

// VerifySuspect checks the segment that Suspect named, if there is one.
func (l *Log) VerifySuspect(now time.Time) error {
	l.mu.Lock()
	offset, suspected := l.damage.suspect, l.damage.suspected && l.err == nil
	if suspected {
		l.damage.suspected, l.damage.checkedAt = false, now
	}
	l.mu.Unlock()
	if !suspected {
		return nil
	}
	return l.verify(offset, offset+1, nil)
}

// Scrub checks every batch, and calls pace with the size of each. What it cannot repair shows in Damage.
func (l *Log) Scrub(pace func(bytes int) error) error { return l.verify(0, l.Offsets().End, pace) }

// verify checks the segments that hold the offsets from from and below to.
func (l *Log) verify(from, to int64, pace func(int) error) error {
	_, err := l.eachSegment(from, func(s *segment.Segment) (bool, error) {
		return s.Next < to, l.verifySegment(s.Data, pace)
	})
	return err
}

// verifySegment passes over a segment that is cut, replaced or deleted meanwhile.
func (l *Log) verifySegment(data *openfile.File, pace func(int) error) error {
	l.mu.Lock()
	i := slices.IndexFunc(l.segments, func(s segment.Segment) bool { return s.Data == data })
	s, history, generation, err := l.segments[max(i, 0)], l.historyLocked(), l.generation, l.err
	l.mu.Unlock()
	if err != nil || i < 0 || generation%2 == 1 {
		return err
	}
	checked, err := s.Check(segment.Mark{Offset: s.Base}, s.Size, history, pace)
	if err == nil && (checked.Markers || s.HasAborts()) {
		err = l.audit(&s)
	}
	switch {
	case errors.Is(err, openfile.ErrRetired):
		return nil
	case isDamage(err):
		return l.examine(s.Base, generation, err)
	case isFileError(err) && !IsShortage(err) && !errors.Is(err, syscall.ENOENT):
		return l.fail(err)
	}
	return err
}

// examine rebuilds a segment in which something went wrong, unless the log has changed since.
func (l *Log) examine(base int64, generation uint64, cause error) error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	i := slices.IndexFunc(l.segments, func(s segment.Segment) bool { return s.Base == base })
	if current, err := l.currentGeneration(); err != nil || current != generation || i < 0 {
		return err
	}
	l.env.Logger.Warn().Err(cause).Str("log", l.dir).Msg("checking all of a damaged segment, and rebuilding its indexes")
	return l.rewrite(func(segments []segment.Segment) ([]segment.Segment, error) {
		found, err := l.rebuildInUse(&segments[i], segments[i].Next)
		if err != nil || !found.Disputed {
			return segments, err
		}
		l.env.Logger.Warn().Str("log", l.dir).Msg("rebuilding damaged leader epochs")
		l.mu.Lock()
		l.damage.epochsDoubted = true
		l.mu.Unlock()
		return segments, l.rederive(segments, segments[0].Base)
	})
}

// rebuildInUse rebuilds a segment of an open log, whose batches end at next. The caller holds writing.
func (l *Log) rebuildInUse(s *segment.Segment, next int64) (segment.Findings, error) {
	l.mu.Lock()
	history := l.historyLocked()
	l.mu.Unlock()
	bounds := l.wholeBounds(next)
	bounds.History, bounds.BadSectors = history, true
	return l.rebuild(s, bounds)
}

// rebuild says what it finds.
func (l *Log) rebuild(s *segment.Segment, bounds segment.Bounds) (segment.Findings, error) {
	known := s.Holes
	found, err := s.Rebuild(bounds, l.config.Load().IndexIntervalBytes)
	if err != nil {
		return found, err
	}
	if found.Repaired > 0 {
		l.env.Logger.Warn().Str("segment", s.Data.Path()).Int("batches", found.Repaired).
			Msg("repaired damaged headers; their records are sound")
	}
	for _, h := range s.Holes {
		if !slices.ContainsFunc(known, func(k segment.Hole) bool { return k.To == h.To }) {
			l.env.Logger.Error().Str("segment", s.Data.Path()).Int64("from", h.From).Int64("below", h.To).
				Msg("records are damaged; they will be mended from another replica, or set aside if none has them")
			l.mu.Lock()
			l.untold = true
			l.mu.Unlock()
		}
	}
	return found, nil
}
