package segment

import (
	"errors"
	"io"
	"io/fs"
	"math"

	"sazava/protocol/records"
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
	if err := s.resume(info.Size(), interval); errors.Is(err, records.ErrCorrupt) {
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
		if lastOffset != nil && c.Header.LastOffset() <= s.entryOffset(lastOffset) {
			s.note(c.Header, math.MaxInt32) // an entry of Kafka's may stand for several batches
		} else {
			s.note(c.Header, interval)
		}
	}
	return c.Err
}

// TruncateAt drops the batches from a mark on, but not their aborts. After ErrBadIndex, call Rebuild.
func (s *Segment) TruncateAt(at Mark, interval int32) error {
	if err := s.Unlink(at.Position); err != nil {
		return err
	}
	if err := s.Data.Truncate(at.Position); err != nil {
		return err
	}
	if len(s.Holes) > 0 {
		return ErrBadIndex
	}
	err := errors.Join(
		s.offsets.cut(func(entry []byte) bool { return entryPosition(entry) >= at.Position }),
		s.times.cut(func(entry []byte) bool { return s.timeEntryOffset(entry) >= at.Offset }))
	if err == nil {
		err = s.resume(at.Position, interval)
	}
	if errors.Is(err, records.ErrCorrupt) {
		return ErrBadIndex
	}
	return indexError(err)
}
