package segment

import (
	"cmp"
	"errors"
	"fmt"

	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage/epochs"
)

// A Mark is a boundary between batches. No batch before Position holds Offset or more, and all from there on do.
type Mark struct{ Offset, Position int64 }

// End returns the mark after the last batch.
func (s *Segment) End() Mark { return Mark{s.Next, s.Size} }

// seek returns a Cursor on the last indexed batch that is not beyond, or on the first batch.
func (s *Segment) seek(scratch []byte, beyond func(entry []byte) bool) (Cursor, bool) {
	_, entry, err := s.offsets.floor(scratch, beyond)
	if err != nil {
		return Cursor{Err: indexError(err)}, false
	}
	if entry == nil {
		c := s.lookup(0, scratch)
		ok := c.Next()
		return c, ok
	}
	offset, position := s.entryOffset(entry), entryPosition(entry)
	c := s.lookup(position, scratch)
	ok := c.Next()
	// Kafka indexes a run of batches that it appends at once by its first position and its last offset.
	inRun := ok && c.Header.LastOffset() < offset
	for ok && c.Header.LastOffset() < offset {
		ok = c.Next()
	}
	if ok && c.Header.LastOffset() != offset || !ok && (c.Err == nil || errors.Is(c.Err, records.ErrCorrupt)) {
		return Cursor{Err: ErrBadIndex}, false
	}
	if ok && inRun {
		c = s.lookup(position, scratch)
		ok = c.Next()
	}
	return c, ok
}

// seekOffset returns a Cursor on the first batch that ends at or after offset.
func (s *Segment) seekOffset(scratch []byte, offset int64) (Cursor, bool) {
	c, ok := s.seek(scratch, func(entry []byte) bool { return s.entryOffset(entry) > offset })
	for ok && c.Header.LastOffset() < offset {
		ok = c.Next()
	}
	return c, ok
}

// Find returns the start of the first batch that ends at or after offset, or End.
// A hole counts as one batch.
func (s *Segment) Find(offset int64) (Mark, error) {
	for _, h := range s.Holes {
		if h.Holds(offset) {
			return Mark{h.From, h.Position}, nil
		}
	}
	if offset >= s.Next {
		return s.End(), nil
	}
	scratch := takeScratch()
	defer lookupBuffers.Put(scratch)
	c, ok := s.seekOffset(scratch[:], offset)
	if !ok {
		return s.End(), c.Err
	}
	return Mark{c.Header.BaseOffset(), c.Position}, nil
}

// EpochAt returns the leader epoch of the first batch that ends at or after offset, which must be below Next.
func (s *Segment) EpochAt(offset int64) (int32, error) {
	scratch := takeScratch()
	defer lookupBuffers.Put(scratch)
	c, ok := s.seekOffset(scratch[:], offset)
	if !ok {
		return 0, cmp.Or(c.Err, ErrBadIndex)
	}
	return c.Header.LeaderEpoch(), nil
}

// Cut returns the last boundary within maxBytes of from, which must be short
// of End. With atLeastOne it is after the first batch, however large that is.
func (s *Segment) Cut(from Mark, maxBytes int, atLeastOne bool) (Mark, error) {
	scratch := takeScratch()
	defer lookupBuffers.Put(scratch)
	limit := from.Position + int64(maxBytes)
	c, ok := s.seek(scratch[:], func(entry []byte) bool { return entryPosition(entry) > limit })
	cut := from
	if ok && c.Position > from.Position {
		cut = Mark{c.Header.BaseOffset(), c.Position}
	}
	for ; ok; ok = c.Next() {
		if c.next > limit && (!atLeastOne || c.Position > from.Position) {
			break
		}
		cut = Mark{c.Header.LastOffset() + 1, c.next}
		if c.next+batch.HeaderSize > limit && c.next > from.Position {
			break
		}
	}
	return cut, c.Err
}

// FindTime returns the first record, from offset from and below limit, whose timestamp is at least the given one.
func (s *Segment) FindTime(timestamp, from, limit int64) (found records.TimedOffset, ok bool, err error) {
	start, err := s.skipOlder(timestamp, from)
	if err != nil {
		return found, false, err
	}
	c := s.Scan(start.Position)
	for !ok && c.Next() && c.Header.BaseOffset() < limit {
		if c.Header.MaxTimestamp() < timestamp {
			continue
		}
		err = eachRecordTime(&c, func(record records.TimedOffset) {
			if !ok && record.Timestamp >= timestamp && from <= record.Offset && record.Offset < limit {
				found, ok = record, true
			}
		})
		if err != nil {
			return found, false, err
		}
	}
	if c.Err != nil {
		return found, false, c.Err
	}
	// A damaged time or offset in a header that was passed over would make the reader skip records.
	for _, h := range s.Holes {
		if start.Position <= h.Position && h.Position < c.next && h.From < limit {
			return found, false, h.Err()
		}
	}
	_, err = s.Check(start, c.next, nil, nil)
	return found, ok, err
}

// skipOlder returns a mark, at offset from or later, before which all records are older than timestamp.
func (s *Segment) skipOlder(timestamp, from int64) (Mark, error) {
	_, entry, err := s.times.floor(nil, func(entry []byte) bool { return entryTimestamp(entry) >= timestamp })
	if err != nil {
		return Mark{}, indexError(err)
	}
	if entry != nil {
		if err := s.checkTimeEntry(entry); err != nil {
			return Mark{}, err
		}
		from = max(from, s.timeEntryOffset(entry))
	}
	return s.Find(from)
}

func (s *Segment) checkTimeEntry(entry []byte) error {
	scratch := takeScratch()
	defer lookupBuffers.Put(scratch)
	c, ok := s.seekOffset(scratch[:], s.timeEntryOffset(entry))
	if c.Err == nil && (!ok || c.Header.LastOffset() != s.timeEntryOffset(entry) || c.Header.MaxTimestamp() != entryTimestamp(entry)) {
		return ErrBadIndex
	}
	return c.Err
}

// MaxTimestampIn returns the highest timestamp of the records from offset from and below limit, or -1.
func (s *Segment) MaxTimestampIn(from, limit int64) (int64, error) {
	if from <= s.Base && s.maxTimestampAt < limit {
		return s.MaxTimestamp, nil
	}
	highest, resume := int64(noTimestamp), from
	if from <= s.Base {
		_, entry, err := s.times.floor(nil, func(entry []byte) bool { return s.timeEntryOffset(entry) >= limit })
		if err == nil && entry != nil {
			highest, resume, err = entryTimestamp(entry), s.timeEntryOffset(entry), s.checkTimeEntry(entry)
		}
		if err != nil {
			return noTimestamp, indexError(err)
		}
	}
	start, err := s.Find(resume)
	c := s.Scan(start.Position)
	for err == nil && c.Next() && c.Header.BaseOffset() < limit {
		if c.Header.BaseOffset() >= from && c.Header.LastOffset() < limit {
			highest = max(highest, newestTime(c.Header))
			continue
		}
		err = eachRecordTime(&c, func(record records.TimedOffset) {
			if from <= record.Offset && record.Offset < limit {
				highest = max(highest, record.Timestamp)
			}
		})
	}
	return highest, errors.Join(err, c.Err)
}

func eachRecordTime(c *Cursor, visit func(records.TimedOffset)) error {
	b, err := c.Batch()
	if err != nil {
		return err
	}
	for record, err := range b.Records() {
		if err != nil {
			return fmt.Errorf("%w: position %d of %s: %w", records.ErrCorrupt, c.Position, c.file.Path(), err)
		}
		visit(records.TimedOffset{Offset: record.Offset, Timestamp: record.Timestamp})
	}
	return nil
}

func takeScratch() *[lookupBytes]byte {
	scratch, _ := lookupBuffers.Get().(*[lookupBytes]byte)
	return scratch
}

// FirstEpoch returns the leader epoch in the first header of a segment that is not loaded yet, or epochs.None.
func (s *Segment) FirstEpoch() int32 {
	if h := new(header); s.Data.Read(h[:], 0) == nil && h.batch().Plausible() {
		return h.epoch()
	}
	return epochs.None
}

// First returns the header of the first batch, if there is one.
func (s *Segment) First() (header batch.Batch, ok bool, err error) {
	c := s.lookup(0, nil)
	ok = c.Next()
	return c.Header, ok, c.Err
}
