package partlog

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"sazava/internal/logtypes"
	"sazava/storage/internal/openfile"
	"sazava/storage/internal/segment"
)

// suspicionRest is how long a place that was suspected, and found sound, is not read again.
const suspicionRest = 10 * time.Second

// damage is what a Log knows of bad bytes among its batches. It changes under mu.
type damage struct {
	// files are the segments that hold some.
	files []*openfile.File
	// suspect was last given to Suspect. It awaits a check while suspected is set.
	suspect   int64
	suspected bool
	checkedAt time.Time
	// givenUp is set from when the owner calls Mend on a working log until that is done.
	givenUp bool
	aside   aside
}

// Damaged reports whether a segment is known to hold a bad batch. It never waits for I/O.
func (l *Log) Damaged() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.firstDamagedLocked() >= 0
}

func (l *Log) firstDamagedLocked() int {
	if len(l.damage.files) == 0 {
		return -1
	}
	return slices.IndexFunc(l.segments, func(s segment.Segment) bool { return slices.Contains(l.damage.files, s.Data) })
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
	return unlessDamage(l.verify(offset, offset+1, unpaced))
}

// Scrub checks every batch, and calls pace with the size of each. What it finds shows in Damaged.
func (l *Log) Scrub(pace func(bytes int) error) error {
	return unlessDamage(l.verify(0, l.Offsets().End, pace))
}

func unpaced(int) error { return nil }

func unlessDamage(err error) error {
	if isDamage(err) {
		return nil
	}
	return err
}

// verify checks the segments that hold the offsets from from and below to, as far as the first that is damaged.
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
	s, history, generation, err := l.segments[max(i, 0)], l.epochs, l.generation, l.err
	known := slices.Contains(l.damage.files, data)
	l.mu.Unlock()
	switch {
	case err != nil || i < 0 || generation%2 == 1:
		return err
	case known:
		return damageIn(data)
	}
	switch err = s.Verify(history.At, pace); {
	case errors.Is(err, openfile.ErrRetired):
		return nil
	case isDamage(err) || errors.Is(err, syscall.EIO): // a bad sector need not be a bad disk
		return l.noteDamage(data, generation, err)
	case isFileError(err) && !IsShortage(err) && !errors.Is(err, syscall.ENOENT):
		return l.fail(err)
	}
	return err
}

func (l *Log) noteDamage(data *openfile.File, generation uint64, cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.generation != generation {
		return nil
	}
	l.damage.files, l.untold = append(l.damage.files, data), true
	l.env.Logger.Error().Err(cause).Str("log", l.dir).Msg("a log is damaged; it will be fetched again once another replica can lead")
	return damageIn(data)
}

func damageIn(data *openfile.File) error {
	return fmt.Errorf("%w: %s holds a bad batch", logtypes.ErrCorrupt, data.Path())
}
