package segment

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"sazava/protocol/records"
	"sazava/storage/vfs"
)

// A Hole is bytes of a segment that are no sound batch. Cursors pass over it.
type Hole struct {
	// From and To bound the offsets that the bytes may have held.
	From, To int64
	// Position and End bound the bytes, of which there is at least one.
	Position, End int64
}

// Holds reports whether a read from offset would begin in the hole.
func (h Hole) Holds(offset int64) bool { return offset == h.From || h.From < offset && offset < h.To }

// Err returns what a read that needs the hole's records fails with.
func (h Hole) Err() error {
	return fmt.Errorf("%w: offsets %d up to %d", records.ErrDamaged, h.From, h.To)
}

// EndsInHole reports whether nothing sound follows the last hole.
func (s *Segment) EndsInHole() bool { return len(s.Holes) > 0 && s.Holes[len(s.Holes)-1].End == s.Size }

// ReadHole returns up to limit bytes from the start of a hole.
func (s *Segment) ReadHole(h Hole, limit int64) ([]byte, error) {
	content := make([]byte, min(h.End-h.Position, limit))
	return content, s.Data.Read(content, h.Position)
}

// CopyOut writes the bytes of a hole to a new file, durably.
func (s *Segment) CopyOut(h Hole, path string) error {
	return s.writeCopy(path, func(data vfs.File) io.Reader { return s.section(data, h.Position, h.End) })
}

// StagePatched writes to path a durable copy of the batches, with patch in the place of the bytes from position up to end.
func (s *Segment) StagePatched(path string, position, end int64, patch io.Reader) error {
	return s.writeCopy(path, func(data vfs.File) io.Reader {
		return io.MultiReader(s.section(data, 0, position), patch, s.section(data, end, s.Size))
	})
}

// section reads the bytes from position up to end. Only within holes does it pass over bad sectors.
func (s *Segment) section(data vfs.File, position, end int64) io.Reader {
	var parts []io.Reader
	for _, h := range s.Holes {
		if from, to := max(h.Position, position), min(h.End, end); from < to {
			parts = append(parts, io.NewSectionReader(data, position, from-position), io.NewSectionReader(patientReader{data, new(int)}, from, to-from))
			position = to
		}
	}
	return io.MultiReader(append(parts, io.NewSectionReader(data, position, end-position))...)
}

func (s *Segment) writeCopy(path string, content func(data vfs.File) io.Reader) error {
	err := vfs.With(s.files.FS(), path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, func(out vfs.File) error {
		return s.Data.With(func(data vfs.File) error {
			if size, err := io.CopyBuffer(io.NewOffsetWriter(out, 0), content(data), make([]byte, scanBytes)); err != nil {
				return err
			} else if size > math.MaxInt32 {
				return errors.New("the segment would be larger than its index can describe")
			}
			return out.Sync()
		})
	})
	if err != nil {
		return errors.Join(err, s.files.FS().RemoveAll(path))
	}
	return nil
}

// InstallPatched puts what StagePatched wrote in the place of the batches. Call Rebuild next.
func (s *Segment) InstallPatched(path string) error {
	disk, dir := s.files.FS(), filepath.Dir(path)
	// The index goes first, so that a crash never leaves it beside batches that have moved.
	if err := errors.Join(disk.RemoveAll(s.offsets.file.Path()), disk.SyncDir(dir)); err != nil {
		return err
	}
	if err := disk.Rename(path, s.Data.Path()); err != nil {
		return err
	}
	s.Data.Retire()
	s.Data = s.files.File(s.Data.Path())
	return disk.SyncDir(dir)
}
