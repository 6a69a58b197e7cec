// Package segment keeps one run of a log's batches, with its indexes, in
// Kafka's file formats.
//
// # Invariants
//
//   - A Segment is a value. A copy is a snapshot that any goroutine may read
//     while the one writer appends to its own copy.
//   - An index is never believed: each entry is checked against the batch that
//     it names, and one that is wrong gives ErrBadIndex, never a wrong answer.
//   - Damage costs only the batches that it touches: Rebuild goes on at the next sound one.
//   - Offsets and positions fit the 32 bits that the indexes have for them.
package segment

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"

	"sazava/protocol/batch"
	"sazava/storage/internal/openfile"
	"sazava/storage/vfs"
)

// The endings of a segment's files.
const (
	LogSuffix       = ".log"
	IndexSuffix     = ".index"
	TimeIndexSuffix = ".timeindex"
	TxnIndexSuffix  = ".txnindex"
)

const (
	offsetEntryBytes = 8  // a batch's last offset above the base, and its position
	timeEntryBytes   = 12 // the highest timestamp so far, and the last offset of its batch
	noTimestamp      = -1
)

// ErrBadIndex is an index that disagrees with its segment. Rebuild mends it.
var ErrBadIndex = errors.New("an index does not match its segment")

// A Segment holds the offsets from Base up to Next.
type Segment struct {
	Base, Next int64
	Size       int64
	// MaxTimestamp is -1 while no record has one.
	MaxTimestamp int64
	// maxTimestampAt is the last offset of the first batch that has MaxTimestamp.
	maxTimestampAt int64
	// Data is the .log file, and is the same in every copy.
	Data *openfile.File
	// Holes is the damage that Rebuild found, in order. It is replaced, never changed.
	Holes []Hole
	// Linked is set on an active segment whose file has another name, and so must not grow.
	Linked bool

	files            *openfile.Cache
	offsets, times   table
	indexedPosition  int64
	indexedTimestamp int64
	// aborts has a file only once it has had an entry, or was sealed.
	aborts table
}

// Name returns the name of the file with the given ending for an offset.
func Name(offset int64, suffix string) string { return fmt.Sprintf("%020d%s", offset, suffix) }

// ParseName is the inverse of Name.
func ParseName(name, suffix string) (offset int64, ok bool) {
	offset, err := strconv.ParseInt(strings.TrimSuffix(name, suffix), 10, 64)
	return offset, err == nil && offset >= 0 && name == Name(offset, suffix)
}

// At returns the segment at base as if it were empty, and touches no file.
// Its files' names end in stage, which is "" for a segment of the log proper.
func At(files *openfile.Cache, dir string, base int64, stage string) Segment {
	file := func(suffix string) *openfile.File { return files.File(filepath.Join(dir, Name(base, suffix+stage))) }
	s := Segment{
		Base: base, Data: file(LogSuffix), files: files,
		offsets: table{file: file(IndexSuffix), width: offsetEntryBytes},
		times:   table{file: file(TimeIndexSuffix), width: timeEntryBytes},
		aborts:  table{file: file(TxnIndexSuffix), width: abortEntryBytes},
	}
	s.forget()
	return s
}

// forget makes the Segment's view of its batches that of an empty one.
func (s *Segment) forget() {
	s.Next, s.Size, s.indexedPosition = s.Base, 0, 0
	s.MaxTimestamp, s.maxTimestampAt, s.indexedTimestamp = noTimestamp, s.Base, noTimestamp
}

// Create makes the segment's files, empty.
func (s *Segment) Create() error {
	if err := s.createIndexes(); err != nil {
		return err
	}
	return vfs.WriteFile(s.files.FS(), s.Data.Path(), nil)
}

func (s *Segment) createIndexes() error {
	for _, t := range []*table{&s.offsets, &s.times} {
		t.stored, t.tail = 0, nil
		if err := vfs.WriteFile(s.files.FS(), t.file.Path(), nil); err != nil {
			return err
		}
	}
	return nil
}

// Files returns the segment's files, of which the last may not exist.
func (s *Segment) Files() []*openfile.File {
	return []*openfile.File{s.Data, s.offsets.file, s.times.file, s.aborts.file}
}

// Retire makes further use of every copy fail with openfile.ErrRetired.
func (s *Segment) Retire() {
	for _, file := range s.Files() {
		file.Retire()
	}
}

// Fits reports whether more bytes, up to lastOffset, keep the segment and its indexes within their sizes.
func (s *Segment) Fits(bytes int, lastOffset int64, segmentBytes, indexBytes int32) bool {
	return s.Size+int64(bytes) <= int64(segmentBytes) && lastOffset-s.Base <= math.MaxInt32 &&
		(s.offsets.len()+1)*offsetEntryBytes <= int(indexBytes) &&
		(s.times.len()+2)*timeEntryBytes <= int(indexBytes) // one more is kept for Seal
}

// Append adds whole batches, and indexes one for each interval bytes. If mayWait, they
// may stay in memory until Tend. After an error the caller drops this copy and calls Trim on the old one.
func (s *Segment) Append(batches []byte, interval int32, mayWait bool) error {
	if err := s.Data.Append(batches, s.Size, mayWait); err != nil {
		return err
	}
	for len(batches) > 0 {
		b := batch.Batch(batches)
		s.note(b, interval)
		batches = batches[b.Size():]
	}
	return s.flushFullIndexes()
}

// Trim removes what a failed Append left behind.
func (s *Segment) Trim() error {
	return errors.Join(s.Data.Truncate(s.Size),
		s.offsets.file.Truncate(int64(s.offsets.stored*offsetEntryBytes)),
		s.times.file.Truncate(int64(s.times.stored*timeEntryBytes)))
}

// note takes in the header of the batch that lies at the segment's end.
func (s *Segment) note(b batch.Batch, interval int32) {
	if newestTime(b) > s.MaxTimestamp {
		s.MaxTimestamp, s.maxTimestampAt = b.MaxTimestamp(), b.LastOffset()
	}
	if s.Size-s.indexedPosition > int64(interval) {
		var entry [offsetEntryBytes]byte
		binary.BigEndian.PutUint32(entry[:], uint32(b.LastOffset()-s.Base))
		binary.BigEndian.PutUint32(entry[4:], uint32(s.Size))
		s.offsets.add(entry[:])
		s.indexedPosition = s.Size
		s.indexMaxTimestamp()
	}
	s.Size += int64(b.Size())
	s.Next = b.LastOffset() + 1
}

// newestTime passes over a batch that compaction has emptied, whose time is no record's.
func newestTime(header batch.Batch) int64 {
	if header.RecordCount() == 0 {
		return noTimestamp
	}
	return header.MaxTimestamp()
}

func (s *Segment) indexMaxTimestamp() {
	if s.MaxTimestamp <= s.indexedTimestamp {
		return
	}
	var entry [timeEntryBytes]byte
	binary.BigEndian.PutUint64(entry[:], uint64(s.MaxTimestamp))
	binary.BigEndian.PutUint32(entry[8:], uint32(s.maxTimestampAt-s.Base))
	s.times.add(entry[:])
	s.indexedTimestamp = s.MaxTimestamp
}

func (s *Segment) flushFullIndexes() error {
	return errors.Join(s.offsets.flushIfFull(), s.times.flushIfFull())
}

// FlushIndexes writes the index entries that wait in memory.
func (s *Segment) FlushIndexes() error {
	return errors.Join(s.offsets.flush(), s.times.flush(), s.flushAborts())
}

// Tend writes all that waits in memory.
func (s *Segment) Tend() error { return errors.Join(s.Data.Tend(), s.FlushIndexes()) }

// Seal completes the files of a segment that gets no more batches for now.
func (s *Segment) Seal() error { return errors.Join(s.Data.Settle(), s.sealTimes(), s.SealAborts()) }

func (s *Segment) sealTimes() error {
	s.indexMaxTimestamp()
	return s.FlushIndexes()
}

// Sync makes the batches and the written indexes durable.
func (s *Segment) Sync() error {
	err := s.Data.Sync()
	for _, t := range []*table{&s.offsets, &s.times, &s.aborts} {
		if err == nil && t.stored > 0 {
			err = t.file.Sync()
		}
	}
	return err
}

// The fields of index entries.
func (s *Segment) entryOffset(entry []byte) int64 {
	return s.Base + int64(binary.BigEndian.Uint32(entry))
}
func entryPosition(entry []byte) int64                { return int64(binary.BigEndian.Uint32(entry[4:])) }
func entryTimestamp(entry []byte) int64               { return int64(binary.BigEndian.Uint64(entry)) }
func (s *Segment) timeEntryOffset(entry []byte) int64 { return s.entryOffset(entry[8:]) }

// NeedsTending reports whether Tend has anything to do.
func (s *Segment) NeedsTending() bool {
	return len(s.offsets.tail)+len(s.times.tail)+len(s.aborts.tail) > 0 || s.Data.HasTail()
}
