// Package logfile reads the segment files that Kafka has left.
//
// # Invariants
//
//   - Nothing here writes.
//   - Bytes that are no batch end a walk. They are no error: the caller knows whether a crash explains them.
package logfile

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"strconv"
	"strings"

	"sazava/protocol/batch"
	"sazava/storage/vfs"
)

const (
	// A walk reads ahead by aheadMin at first, and then ever further.
	aheadMin, aheadMax = 8 << 10, 256 << 10
	// searchBytes is more than Kafka's controller writes as one batch.
	searchBytes  = 16 << 20
	offsetDigits = 20
)

// Name returns the name of the file with the given ending for an offset.
func Name(offset int64, suffix string) string { return fmt.Sprintf("%020d%s", offset, suffix) }

// ParseName is the inverse of Name.
func ParseName(name string) (offset int64, suffix string, ok bool) {
	if len(name) <= offsetDigits || strings.Trim(name[:offsetDigits], "0123456789") != "" {
		return 0, "", false
	}
	offset, err := strconv.ParseInt(name[:offsetDigits], 10, 64)
	return offset, name[offsetDigits:], err == nil
}

// A Cursor walks one file's batches.
type Cursor struct {
	// Position is where the current batch starts, or where the walk has ended. Size is the file's.
	Position, Size int64
	// Header is the current batch, of which only the header may be read. It is valid until the next call.
	Header batch.Batch

	file     vfs.File
	err      error
	next     int64
	ahead    int64
	window   []byte
	windowAt int64
}

// Walk runs use with a Cursor before a file's first batch.
func Walk(disk vfs.FS, path string, use func(*Cursor) error) error {
	return vfs.With(disk, path, os.O_RDONLY, func(file vfs.File) error {
		info, err := file.Stat()
		if err != nil {
			return err
		}
		c := &Cursor{Size: info.Size(), file: file, ahead: aheadMin}
		if err := use(c); c.err == nil {
			return err
		}
		return c.err
	})
}

// MoveTo puts the Cursor before the batch at position.
func (c *Cursor) MoveTo(position int64) { c.next = position }

// Next moves to the next batch, and reports whether all of it is there.
func (c *Cursor) Next() bool {
	c.Position = c.next
	if c.Header = c.bytes(batch.HeaderSize); c.Header == nil || !c.Header.Plausible() || int64(c.Header.Size()) > c.Size-c.Position {
		return false
	}
	c.next += int64(c.Header.Size())
	return true
}

// AtEnd reports, once Next has failed, whether no byte is left.
func (c *Cursor) AtEnd() bool { return c.Position == c.Size }

// Batch returns all of the current batch if its checksum is right. It is valid until the next call.
func (c *Cursor) Batch() (batch.Batch, bool) {
	c.Header = c.bytes(c.next - c.Position)
	return c.Header, c.Header != nil && c.Header.VerifyCRC() == nil
}

// AtOldFormat reports, once Next has failed, whether a message of format 0 or 1 is the reason.
func (c *Cursor) AtOldFormat() bool {
	const lengthAt, crcAt, magicAt = 8, 12, 16
	head := c.bytes(magicAt + 1)
	if head == nil || head[magicAt] > 1 {
		return false
	}
	message := c.bytes(crcAt + int64(binary.BigEndian.Uint32(head[lengthAt:])))
	return len(message) > magicAt && crc32.ChecksumIEEE(message[magicAt:]) == binary.BigEndian.Uint32(message[crcAt:])
}

// SoundBatchFollows tells damage at the current position from a write that a crash has torn.
func (c *Cursor) SoundBatchFollows() bool {
	rest := c.bytes(min(c.Size-c.Position, searchBytes))
	for at := 1; at+batch.HeaderSize <= len(rest); at++ {
		if b := batch.Batch(rest[at:]); b.Plausible() && b.Size() <= len(b) && b[:b.Size()].VerifyCRC() == nil {
			return true
		}
	}
	return false
}

// bytes returns nil unless the file has that many from the current position on.
func (c *Cursor) bytes(size int64) []byte {
	if c.err != nil || size > c.Size-c.Position {
		return nil
	}
	if c.Position < c.windowAt || c.Position+size > c.windowAt+int64(len(c.window)) {
		want := min(max(size, c.ahead), c.Size-c.Position)
		if want > int64(cap(c.window)) {
			c.window = make([]byte, want)
		}
		c.window, c.windowAt, c.ahead = c.window[:want], c.Position, min(2*c.ahead, aheadMax)
		if n, err := c.file.ReadAt(c.window, c.Position); n < len(c.window) {
			c.err = err
			return nil
		}
	}
	return c.window[c.Position-c.windowAt:][:size]
}
