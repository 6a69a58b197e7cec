package logfile

import (
	"encoding/binary"
	"errors"
	"io/fs"
	"os"

	"sazava/storage/vfs"
)

// An Outline is what the two ends of a segment tell.
type Outline struct {
	Size int64
	// First and End bound the offsets of its batches. Both are the segment's base if it has none.
	First, End int64
	// Whole says that the last batch ends where the file does.
	Whole bool
	// OldFormat says that a message of format 0 or 1 was met.
	OldFormat bool
}

// Trace reads a segment's first header, and those from the last entry of its index on. With no index it reads all.
func Trace(disk vfs.FS, path, indexPath string, base int64) (Outline, error) {
	o := Outline{First: base, End: base}
	indexed, err := lastIndexed(disk, indexPath)
	if err != nil {
		return o, err
	}
	err = Walk(disk, path, func(c *Cursor) error {
		if c.Next() {
			o.First = c.Header.BaseOffset()
			if c.MoveTo(indexed); c.Next() {
				c.MoveTo(indexed)
			} else {
				c.MoveTo(0)
			}
		}
		for c.Next() {
			o.End = c.Header.LastOffset() + 1
		}
		o.Size, o.Whole, o.OldFormat = c.Size, c.AtEnd(), c.AtOldFormat()
		return nil
	})
	return o, err
}

// StartsSound reports whether a segment's first batch is whole, and whether it is a message of format 0 or 1 instead.
func StartsSound(disk vfs.FS, path string) (sound, oldFormat bool, err error) {
	err = Walk(disk, path, func(c *Cursor) error {
		if c.Next() {
			_, sound = c.Batch()
		} else {
			oldFormat = c.AtOldFormat()
		}
		return nil
	})
	return sound, oldFormat, err
}

// lastIndexed returns the position in the last entry of an offset index, or 0.
func lastIndexed(disk vfs.FS, path string) (position int64, err error) {
	if path == "" {
		return 0, nil
	}
	err = vfs.With(disk, path, os.O_RDONLY, func(file vfs.File) error {
		var field [4]byte
		info, err := file.Stat()
		if err != nil || info.Size() < 2*int64(len(field)) {
			return err
		}
		if n, err := file.ReadAt(field[:], info.Size()-int64(len(field))); n < len(field) {
			return err
		}
		position = int64(binary.BigEndian.Uint32(field[:]))
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	return position, err
}
