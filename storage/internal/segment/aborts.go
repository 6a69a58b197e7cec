package segment

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"slices"

	"sazava/storage/vfs"
)

// abortEntryBytes is a version, which is 0, and the four fields of an Abort.
const abortEntryBytes = 2 + 4*8

// An Abort is a transaction whose abort marker is in the segment, at LastOffset.
type Abort struct {
	ProducerID, FirstOffset, LastOffset int64
	// LastStable is an offset below which no transaction was open once this one had ended.
	LastStable int64
}

func decodeAbort(entry []byte) Abort {
	field := func(i int) int64 { return int64(binary.BigEndian.Uint64(entry[2+8*i:])) }
	return Abort{field(0), field(1), field(2), field(3)}
}

// AddAbort appends to the transaction index. After an error the entry waits in memory for FlushIndexes.
func (s *Segment) AddAbort(a Abort) error {
	entry := make([]byte, 2, abortEntryBytes)
	for _, field := range []int64{a.ProducerID, a.FirstOffset, a.LastOffset, a.LastStable} {
		entry = binary.BigEndian.AppendUint64(entry, uint64(field))
	}
	s.aborts.add(entry)
	return s.flushAborts()
}

func (s *Segment) flushAborts() error {
	if s.aborts.stored == 0 && len(s.aborts.tail) > 0 {
		if err := vfs.WriteFile(s.files.FS(), s.aborts.file.Path(), nil); err != nil {
			return err
		}
	}
	return s.aborts.flush()
}

// SealAborts leaves an empty file if there is no abort, so that one that goes missing is noticed.
func (s *Segment) SealAborts() error {
	if s.aborts.len() > 0 || s.Size == 0 {
		return s.flushAborts()
	}
	return vfs.WriteFile(s.files.FS(), s.aborts.file.Path(), nil)
}

// HasAborts reports whether the transaction index has an entry.
func (s *Segment) HasAborts() bool { return s.aborts.len() > 0 }

// EachAbort calls visit, until it returns false, for the aborts whose markers are at or after offset.
func (s *Segment) EachAbort(offset int64, visit func(Abort) bool) error {
	if s.aborts.len() == 0 {
		return nil
	}
	scratch := takeScratch()
	defer lookupBuffers.Put(scratch)
	next, _, err := s.aborts.floor(scratch[:], func(entry []byte) bool { return decodeAbort(entry).LastOffset >= offset })
	for err == nil && next < s.aborts.stored {
		var page []byte
		if page, err = s.aborts.read(next, min(s.aborts.stored, next+pageBytes/abortEntryBytes), scratch[:]); err != nil {
			break
		}
		for entry := range slices.Chunk(page, abortEntryBytes) {
			if next++; !visit(decodeAbort(entry)) {
				return nil
			}
		}
	}
	for entry := range slices.Chunk(s.aborts.tail, abortEntryBytes) {
		if a := decodeAbort(entry); err != nil || a.LastOffset >= offset && !visit(a) {
			break
		}
	}
	return err
}

// CutAborts forgets the aborts whose markers are at or after offset.
func (s *Segment) CutAborts(offset int64) error {
	if offset <= s.Base { // the file may be damaged, so it is not read
		s.aborts.file.Retire()
		s.aborts = table{file: s.files.File(s.aborts.file.Path()), width: abortEntryBytes}
		return s.files.FS().RemoveAll(s.aborts.file.Path())
	}
	if err := s.flushAborts(); err != nil || s.aborts.stored == 0 {
		return err
	}
	return s.aborts.cut(func(entry []byte) bool { return decodeAbort(entry).LastOffset >= offset })
}

// LoadAborts opens the transaction index. After ErrBadIndex, only a replay of the log can rebuild it.
func (s *Segment) LoadAborts() error {
	last, err := s.aborts.load(func(earlier, later []byte) bool {
		return decodeAbort(earlier).LastOffset < decodeAbort(later).LastOffset
	})
	switch {
	case errors.Is(err, fs.ErrNotExist) && s.Size == 0:
		return nil
	case last != nil && (decodeAbort(last).LastOffset < s.Base || decodeAbort(last).LastOffset >= s.Next):
		return ErrBadIndex
	}
	return indexError(err)
}
