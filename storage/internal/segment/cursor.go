package segment

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage/internal/openfile"
)

const (
	// lookupBytes covers the batches between two index entries at the default interval.
	lookupBytes = 8 << 10
	scanBytes   = 256 << 10
)

var lookupBuffers = sync.Pool{New: func() any { return new([lookupBytes]byte) }}

// A Cursor walks a segment's batches, reading ahead.
type Cursor struct {
	// Position is where the current batch starts.
	Position int64
	// Header is the current batch, of which only the header may be read. It is valid until the next call.
	Header batch.Batch
	Err    error

	file     *openfile.File
	holes    []Hole
	next     int64
	end      int64
	ahead    int
	window   []byte
	windowAt int64
}

// Scan returns a Cursor before the batch at position, for reading far.
func (s *Segment) Scan(position int64) Cursor {
	return Cursor{file: s.Data, holes: s.Holes, next: position, end: s.Size, ahead: scanBytes}
}

// lookup returns a Cursor for reading a few headers into scratch.
func (s *Segment) lookup(position int64, scratch []byte) Cursor {
	return Cursor{file: s.Data, holes: s.Holes, next: position, end: s.Size, ahead: len(scratch), window: scratch[:0]}
}

// Next moves to the next batch. It returns false at the end, or with Err set.
func (c *Cursor) Next() bool {
	for ; len(c.holes) > 0 && c.holes[0].Position <= c.next; c.holes = c.holes[1:] {
		c.next = max(c.next, c.holes[0].End)
	}
	c.Position = c.next
	if c.Position >= c.end {
		return false
	}
	if c.end-c.Position < batch.HeaderSize {
		return c.corrupt("a header is cut short")
	}
	if c.Header, c.Err = c.bytes(batch.HeaderSize); c.Err != nil {
		return false
	}
	size := int64(c.Header.Size())
	if size > c.end-c.Position || c.Header.CheckHeader() != nil {
		return c.corrupt("no whole batch starts")
	}
	c.next += size
	return true
}

func (c *Cursor) corrupt(what string) bool {
	c.Err = fmt.Errorf("%w: %s at position %d of %s", records.ErrCorrupt, what, c.Position, c.file.Path())
	return false
}

// Batch returns all of the current batch. It is valid until the next call.
func (c *Cursor) Batch() (b batch.Batch, err error) {
	c.Header, err = c.bytes(int(c.next - c.Position))
	return c.Header, err
}

func (c *Cursor) bytes(size int) ([]byte, error) {
	if c.Position+int64(size) > c.windowAt+int64(len(c.window)) {
		want := int(min(int64(max(size, c.ahead)), c.end-c.Position))
		if want > cap(c.window) {
			c.window = make([]byte, want)
		}
		c.window, c.windowAt = c.window[:want], c.Position
		if err := c.file.Read(c.window, c.Position); errors.Is(err, io.EOF) {
			c.corrupt("the file ends early")
			return nil, c.Err
		} else if err != nil {
			return nil, err
		}
	}
	return c.window[c.Position-c.windowAt:][:size], nil
}
