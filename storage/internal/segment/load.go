package segment

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"

	"sazava/internal/logtypes"
	"sazava/protocol/batch"
)

// indexError tells a missing or shortened index from a failing disk.
func indexError(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, fs.ErrNotExist) {
		return ErrBadIndex
	}
	return err
}

// Load takes in a segment that was sealed and synced, reading only the ends of
// its indexes and the batches after their last entry. After ErrBadIndex, call Rebuild.
func (s *Segment) Load(interval int32) error {
	info, err := s.Data.Stat()
	if err != nil {
		return err
	}
	if err := s.resume(info.Size(), interval); errors.Is(err, logtypes.ErrCorrupt) {
		return ErrBadIndex
	} else if err != nil {
		return indexError(err)
	}
	if s.MaxTimestamp > s.indexedTimestamp { // Seal wrote that entry, so some are missing
		return ErrBadIndex
	}
	return nil
}

// resume works out the segment's state, at the given size, from the last entries of its indexes.
func (s *Segment) resume(size int64, interval int32) error {
	s.forget()
	s.Size = size
	lastOffset, err := s.offsets.load(func(earlier, later []byte) bool {
		return s.entryOffset(earlier) < s.entryOffset(later) && entryPosition(earlier) < entryPosition(later)
	})
	if err != nil {
		return err
	}
	lastTime, err := s.times.load(func(earlier, later []byte) bool {
		return entryTimestamp(earlier) < entryTimestamp(later) && s.timeEntryOffset(earlier) < s.timeEntryOffset(later)
	})
	if err != nil {
		return err
	}
	if lastTime != nil {
		if err := s.checkTimeEntry(lastTime); err != nil {
			return err
		}
		s.MaxTimestamp, s.maxTimestampAt = entryTimestamp(lastTime), s.timeEntryOffset(lastTime)
		s.indexedTimestamp = s.MaxTimestamp
	}
	if lastOffset != nil {
		s.indexedPosition = entryPosition(lastOffset)
	}
	scratch := takeScratch()
	defer lookupBuffers.Put(scratch)
	c, ok := s.seek(scratch[:], func([]byte) bool { return false })
	if ok && c.Position > 0 && newestTime(c.Header) > s.MaxTimestamp { // each offset entry came with a time entry
		return ErrBadIndex
	}
	for s.Size = s.indexedPosition; ok; ok = c.Next() {
		s.note(c.Header, interval)
	}
	return c.Err
}

// Rebuild checks every batch and makes the offset and time indexes anew. It
// stops at the first batch that is bad, or not between offsets floor and
// ceiling, and returns why as damage. The bytes from Size on are then still in the file.
func (s *Segment) Rebuild(floor, ceiling int64, interval int32) (damage, err error) {
	info, err := s.Data.Stat()
	if err != nil {
		return nil, err
	}
	// New handles make the copies that count on the old entries fail, and not misread.
	for _, t := range []*table{&s.offsets, &s.times} {
		t.file.Retire()
		t.file = s.files.File(t.file.Path())
	}
	if err := s.createIndexes(); err != nil {
		return nil, err
	}
	s.Size = info.Size()
	c := s.Scan(0)
	s.forget()
	var order order
	for err == nil && c.Next() {
		if order.blamesLast(c.Header) {
			return s.Rebuild(floor, order.lastBase, interval)
		}
		if err = s.checkNext(&c, floor, ceiling); err == nil {
			err = order.take(&c, s.Next)
		}
		if err == nil {
			s.note(c.Header, interval)
			err = s.flushFullIndexes()
		}
	}
	if err = errors.Join(err, c.Err); errors.Is(err, logtypes.ErrCorrupt) {
		damage, err = err, nil
	}
	if err != nil {
		return nil, err
	}
	return damage, s.sealTimes()
}

// An order follows the offsets and epochs of a segment's batches, which no checksum covers.
type order struct {
	begun          bool
	lastBase, next int64
	epoch          int32
	// skipped and raised say that the last batch left a gap, and began an epoch.
	skipped, raised bool
}

// blamesLast reports whether b is out of order only because the last batch leapt ahead.
func (o *order) blamesLast(b batch.Batch) bool {
	return o.skipped && b.BaseOffset() < o.next || o.raised && b.LeaderEpoch() < o.epoch
}

func (o *order) take(c *Cursor, expected int64) error {
	b := c.Header
	if o.begun && b.LeaderEpoch() < o.epoch {
		c.corrupt("the leader epoch falls")
		return c.Err
	}
	*o = order{true, b.BaseOffset(), b.LastOffset() + 1, b.LeaderEpoch(), b.BaseOffset() > expected, !o.begun || b.LeaderEpoch() > o.epoch}
	return nil
}

// Verify checks every batch against its checksum and the log's epochs, and changes nothing.
func (s *Segment) Verify(epochAt func(offset int64) int32, pace func(bytes int) error) error {
	seen, c := Segment{Base: s.Base, Next: s.Base, Data: s.Data}, s.Scan(0)
	for c.Next() {
		if err := seen.checkNext(&c, s.Base, s.Next); err != nil {
			return err
		}
		if c.Header.LeaderEpoch() != epochAt(c.Header.BaseOffset()) {
			c.corrupt("the leader epoch is not the log's")
			break
		}
		seen.Next = c.Header.LastOffset() + 1
		if err := pace(len(c.Header)); err != nil {
			return err
		}
	}
	return c.Err
}

// checkNext checks offsets as well as the CRC, which does not cover them.
func (s *Segment) checkNext(c *Cursor, floor, ceiling int64) error {
	b, err := c.Batch()
	if err != nil {
		return err
	}
	if err := b.VerifyCRC(); err != nil {
		return fmt.Errorf("%w: position %d of %s: %w", logtypes.ErrCorrupt, c.Position, s.Data.Path(), err)
	}
	if b.BaseOffset() < max(s.Next, floor) || b.LastOffset() < b.BaseOffset() ||
		b.LastOffset() >= ceiling || b.LastOffset()-s.Base > math.MaxInt32 {
		return fmt.Errorf("%w: offset %d is out of order at position %d of %s", logtypes.ErrCorrupt, b.BaseOffset(), c.Position, s.Data.Path())
	}
	return nil
}

// TruncateAt drops the batches from a mark on, but not their aborts.
func (s *Segment) TruncateAt(at Mark, interval int32) error {
	if err := s.Data.Truncate(at.Position); err != nil {
		return err
	}
	err := errors.Join(
		s.offsets.cut(func(entry []byte) bool { return entryPosition(entry) >= at.Position }),
		s.times.cut(func(entry []byte) bool { return s.timeEntryOffset(entry) >= at.Offset }))
	if err == nil {
		err = s.resume(at.Position, interval)
	}
	if err = indexError(err); errors.Is(err, ErrBadIndex) || errors.Is(err, logtypes.ErrCorrupt) {
		damage, err := s.Rebuild(s.Base, at.Offset, interval)
		return errors.Join(damage, err)
	}
	return err
}
