package storage

import (
	"errors"
	"io/fs"
	"slices"
	"time"

	"sazava/storage/internal/openfile"
	"sazava/storage/internal/segment"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

// The index of aborted transactions has no checksum, and a wrong entry would show
// aborted records or hide committed ones. So it is held against a replay of its segment.

// auditOnce comes before the first use of an index that is not fresh.
func (l *Log) auditOnce(s *segment.Segment) error {
	l.mu.Lock()
	due := s.HasAborts() && s.Base < l.damage.loadedEnd && !slices.Contains(l.damage.audited, s.Data)
	l.mu.Unlock()
	if !due {
		return nil
	}
	return l.audit(s)
}

// auditAll comes before a compaction, which drops for good what the indexes call aborted.
func (l *Log) auditAll() error {
	return l.attempt(func() (int64, error) {
		return l.eachSegment(0, func(s *segment.Segment) (bool, error) {
			if !s.HasAborts() {
				return true, nil
			}
			return true, l.audit(s)
		})
	}, func() {})
}

// audit rebuilds the segment's index of aborts if it is wrong.
func (l *Log) audit(s *segment.Segment) error {
	generation, err := l.currentGeneration()
	if err != nil || len(s.Holes) > 0 {
		return err
	}
	sound, err := l.abortsMatch(s)
	if err != nil {
		return err
	}
	if !sound {
		// The batches may be at fault, and then the index is the better witness.
		if _, err := s.Check(segment.Mark{Offset: s.Base}, s.Size, nil, nil); err != nil {
			return err
		}
		if err := l.rebuildAborts(s, generation); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.damage.audited = append(slices.DeleteFunc(l.damage.audited, func(data *openfile.File) bool {
		return data == s.Data || !slices.ContainsFunc(l.segments, func(held segment.Segment) bool { return held.Data == data })
	}), s.Data)
	return nil
}

func (l *Log) rebuildAborts(s *segment.Segment, generation uint64) error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.writing.Lock()
	defer l.writing.Unlock()
	if current, err := l.currentGeneration(); err != nil || current != generation || s.Base < l.segments[0].Base {
		return errors.Join(err, openfile.ErrRetired)
	}
	l.env.Logger.Warn().Str("segment", s.Data.Path()).Msg("rebuilding a damaged index of aborted transactions")
	return l.rewrite(func(segments []segment.Segment) ([]segment.Segment, error) {
		return segments, l.rederive(segments, s.Base)
	})
}

func (l *Log) abortsMatch(s *segment.Segment) (bool, error) {
	var indexed []segment.Abort
	if err := s.EachAbort(-1<<63, func(a segment.Abort) bool { indexed = append(indexed, a); return true }); err != nil {
		return false, nil //nolint:nilerr // a rebuild meets the error again if it is the disk's
	}
	state, exact, err := l.stateAt(s.Base)
	c, now := s.Scan(0), time.Now()
	for err == nil && c.Next() {
		b := c.Header
		if b.IsControl() {
			if b, err = c.Batch(); err != nil {
				break
			}
		}
		aborted, invalid := state.Replay(b, now)
		listed := len(indexed) > 0 && b.IsControl() && indexed[0].LastOffset == b.BaseOffset() && indexed[0].ProducerID == b.ProducerID()
		switch {
		case invalid != nil || aborted != nil && !listed:
			return false, nil //nolint:nilerr // that is the answer
		case !listed:
			continue
		case exact && (aborted == nil || indexed[0] != abortOf(aborted)), aborted != nil && indexed[0].FirstOffset > aborted.FirstOffset:
			return false, nil
		}
		indexed = indexed[1:]
	}
	return len(indexed) == 0, errors.Join(err, c.Err)
}

// stateAt returns the producers at a segment's base, and whether a replay from there meets all that the first one met.
func (l *Log) stateAt(base int64) (state *producers.State, exact bool, err error) {
	exact = !l.compaction.mayHaveGaps.Load() || base >= l.CleanedThrough() && !l.compaction.running.Load()
	content, err := vfs.ReadFile(l.fs(), l.path(segment.Name(base, snapshotSuffix)))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, false, err
	}
	if state, err := producers.Restore(content, time.Now()); err == nil {
		return state, exact, nil
	}
	return new(producers.State), exact && base == 0, nil
}
