package batch

import (
	"encoding/binary"
	"iter"
	"math"

	"sazava/protocol/batch/internal/codec"
)

// storedBytesMax bounds the decompressed size of a batch that has passed Check
// before, perhaps under wider limits than today's.
const storedBytesMax = math.MaxInt32

// A Record is one entry of a batch. A nil Key is no key; a nil Value is a tombstone.
type Record struct {
	Offset    int64
	Timestamp int64
	Key       []byte
	Value     []byte
}

// Records yields the records in order, or ends with an error. Their keys and
// values are borrowed: clone what must outlive the loop.
func (b Batch) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		work := codec.Get()
		defer work.Release()
		err := b.walk(work, func(c *cursor) bool { return yield(b.record(c), nil) })
		if err != nil {
			yield(Record{}, err)
		}
	}
}

// walk visits the records of a stored batch until visit returns false.
func (b Batch) walk(work *codec.Workspace, visit func(*cursor) bool) error {
	if b.RecordCount() == 0 {
		return nil
	}
	data, err := b.decompress(work, storedBytesMax)
	if err != nil {
		return err
	}
	c := cursor{data: data}
	for i := range b.RecordCount() {
		if !c.next() {
			return invalid("record %d is malformed", i)
		}
		if !visit(&c) {
			return nil
		}
	}
	return c.finish()
}

func (b Batch) record(c *cursor) Record {
	r := Record{
		Offset:    b.BaseOffset() + c.offsetDelta,
		Timestamp: b.int64(baseTimestampAt) + c.timestampDelta,
		Key:       c.field(c.keyAt, c.keySize),
		Value:     c.field(c.valueAt, c.valueSize),
	}
	if b.IsLogAppendTime() {
		r.Timestamp = b.MaxTimestamp()
	}
	return r
}

// A cursor steps through encoded records. It keeps positions, not slices, so
// that checking a batch writes no pointers.
type cursor struct {
	data []byte

	start, end                  int // the current record, after its length
	timestampDelta, offsetDelta int64
	offsetDeltaAt               int
	keyAt, valueAt              int
	keySize, valueSize          int64 // -1 is null
}

// next moves to the next record and reports whether it is well formed.
func (c *cursor) next() bool {
	size, at := varint(c.data, c.end, binary.MaxVarintLen32)
	if size < 1 || size > int64(len(c.data)-at) {
		return false
	}
	c.start, c.end = at, at+int(size)
	record := c.data[:c.end]
	c.timestampDelta, c.offsetDeltaAt = varint(record, at+1, binary.MaxVarintLen64) // after the unused attributes
	c.offsetDelta, at = varint(record, c.offsetDeltaAt, binary.MaxVarintLen32)
	c.keySize, c.keyAt = varint(record, at, binary.MaxVarintLen32)
	c.valueSize, c.valueAt = varint(record, after(c.keyAt, c.keySize), binary.MaxVarintLen32)
	headers, at := varint(record, after(c.valueAt, c.valueSize), binary.MaxVarintLen32)
	for ; headers > 0 && at < c.end; headers-- {
		nameSize, nameAt := varint(record, at, binary.MaxVarintLen32)
		valueSize, valueAt := varint(record, after(nameAt, nameSize), binary.MaxVarintLen32)
		if nameSize < 0 || valueSize < -1 {
			return false
		}
		at = after(valueAt, valueSize)
	}
	return headers == 0 && at == c.end && min(c.keySize, c.valueSize) >= -1
}

// finish refuses bytes after the last record.
func (c *cursor) finish() error {
	if c.end != len(c.data) {
		return invalid("%d bytes follow the last record that its header counts", len(c.data)-c.end)
	}
	return nil
}

func (c *cursor) field(at int, size int64) []byte {
	if size < 0 {
		return nil
	}
	return c.data[at:][:size:size]
}

// varint reads a zig-zag integer of at most width bytes and returns the position
// after it. On failure that lies beyond data, so every later read fails too and
// one comparison at the end of a record covers them all.
func varint(data []byte, at, width int) (value int64, next int) {
	var bits uint64
	for shift := 0; uint(at) < uint(len(data)) && shift < 7*width; shift += 7 {
		b := data[at]
		at++
		bits |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return int64(bits>>1) ^ -int64(bits&1), at
		}
	}
	return 0, len(data) + 1
}

// after returns the position that follows a nullable field.
func after(at int, size int64) int { return at + int(max(size, 0)) }
