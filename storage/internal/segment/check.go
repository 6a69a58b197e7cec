package segment

import (
	"errors"
	"fmt"
	"io"
	"syscall"

	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage/epochs"
)

// Before returns a mark from which a Check meets every batch that a search for offset passes over.
func (s *Segment) Before(offset int64) (Mark, error) {
	scratch := takeScratch()
	defer lookupBuffers.Put(scratch)
	c, ok := s.seek(scratch[:], func(entry []byte) bool { return s.entryOffset(entry) > offset })
	if !ok || c.Position == 0 {
		return Mark{Offset: s.Base}, c.Err
	}
	return Mark{c.Header.BaseOffset(), c.Position}, nil
}

// MarkAt returns the mark of the batch at position, with the offset that its header gives.
func (s *Segment) MarkAt(position int64) (Mark, error) {
	scratch := takeScratch()
	defer lookupBuffers.Put(scratch)
	c := s.lookup(position, scratch[:batch.HeaderSize])
	if !c.Next() {
		return s.End(), c.Err
	}
	return Mark{c.Header.BaseOffset(), c.Position}, nil
}

// Met describes the sound batches that a Check has read.
type Met struct {
	// EmptiedBelow is the offset after the last one with no records, or 0.
	EmptiedBelow int64
	Markers      bool
}

// Check verifies the batches from a mark up to a position, and changes nothing. After
// ErrCorrupt, call Rebuild. An empty history is not compared, and pace may be nil.
func (s *Segment) Check(from Mark, end int64, history epochs.History, pace func(bytes int) error) (met Met, err error) {
	if err := s.Data.Acquire(); err != nil {
		return met, err
	}
	defer s.Data.Release()
	w := newWindow(s.Data, s.Size, end+batch.HeaderSize)
	defer w.release()
	position, flaw, err := s.firstFlaw(&w, from, end, history, func(h header) error {
		if h.batch().RecordCount() == 0 {
			met.EmptiedBelow = h.base() + h.span()
		}
		met.Markers = met.Markers || h.batch().IsControl()
		if pace == nil {
			return nil
		}
		return pace(int(h.size()))
	})
	switch {
	case errors.Is(w.err, io.EOF) || errors.Is(w.err, syscall.EIO):
		flaw = w.err.Error()
	case w.err != nil:
		return met, w.err
	case flaw == "":
		return met, err
	}
	return met, fmt.Errorf("%w: %s at position %d of %s", records.ErrCorrupt, flaw, position, s.Data.Path())
}

// firstFlaw goes on past end while there are gaps, since only the next batch shows whether an offset has leapt.
func (s *Segment) firstFlaw(w *window, from Mark, end int64, history epochs.History, visit func(header) error) (position int64, flaw string, err error) {
	next, epoch, holes := from.Offset, epochs.None, s.Holes
	for position = from.Position; position < s.Size && err == nil; {
		for len(holes) > 0 && holes[0].Position < position {
			holes = holes[1:]
		}
		if len(holes) > 0 && holes[0].Position == position {
			if next > holes[0].From {
				return position, "the offsets overlap", nil
			}
			position, next = holes[0].End, holes[0].To
			continue
		}
		h, ok := w.header(position)
		switch {
		case !ok:
			return position, "no whole batch starts", nil
		case h.base() < next || h.base() > s.Next-h.span():
			return position, "the offsets are out of order", nil
		case position > end || position == end && h.base() == next:
			return position, "", nil
		case w.checksum(position, position+h.size()) != h.batch().CRC():
			return position, "the checksum is wrong", nil
		case len(history) > 0 && h.epoch() != history.At(h.base()):
			return position, "the leader epoch is not the log's", nil
		case h.epoch() < epoch:
			return position, "the leader epoch falls", nil
		}
		position, next, epoch, err = position+h.size(), h.base()+h.span(), h.epoch(), visit(h)
	}
	if err == nil && s.Size > 0 && next != s.Next {
		return position, "the last offsets are missing", nil
	}
	return position, "", err
}
