package segment

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"path/filepath"

	"sazava/storage/internal/openfile"
	"sazava/storage/vfs"
)

// The files of an adopted segment have second names in the way back to Kafka,
// where they must stay as they are. So such a segment takes no more batches,
// and gets files of its own before any is cut or written anew.

// unlinkStage is the ending of a copy until it is whole. The log removes such files when it loads.
const unlinkStage = ".unlinked.cleaned"

func isLinked(file *openfile.File) (linked bool, err error) {
	err = file.With(func(open vfs.File) (err error) {
		linked, err = vfs.IsLinked(open)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return linked, err
}

// NoteLinks readies a segment that has just been loaded for being the active one.
func (s *Segment) NoteLinks() (err error) {
	switch s.Linked, err = isLinked(s.Data); {
	case err != nil || !s.Linked:
		return err
	case s.Size == 0:
		return s.Unlink(0)
	case s.NeedsTending():
		return s.unlinkIndexes()
	}
	return nil
}

// Unlink copies the indexes and the first size bytes of batches, if their files have other names.
func (s *Segment) Unlink(size int64) error {
	if linked, err := isLinked(s.Data); err != nil || !linked {
		return err
	}
	// The batches go last, since only they are asked whether there is anything to do.
	if err := s.unlinkIndexes(); err != nil {
		return err
	}
	if err := s.unlink(&s.Data, size); err != nil {
		return err
	}
	s.Linked = false
	return s.files.FS().SyncDir(filepath.Dir(s.Data.Path()))
}

func (s *Segment) unlinkIndexes() error {
	for _, t := range []*table{&s.offsets, &s.times, &s.aborts} {
		linked, err := isLinked(t.file)
		if linked {
			err = s.unlink(&t.file, math.MaxInt64)
		}
		if err != nil {
			return err
		}
	}
	return s.files.FS().SyncDir(filepath.Dir(s.Data.Path()))
}

func (s *Segment) unlink(file **openfile.File, size int64) error {
	old := *file
	staged := old.Path() + unlinkStage
	err := old.With(func(in vfs.File) error {
		return s.writeCopy(staged, func(vfs.File) io.Reader { return io.NewSectionReader(in, 0, size) })
	})
	if err == nil {
		err = s.files.FS().Rename(staged, old.Path())
	}
	if err == nil {
		old.Retire()
		*file = s.files.File(old.Path())
	}
	return err
}

// dropLinkedIndexes comes before the offset and time indexes are made anew.
func (s *Segment) dropLinkedIndexes() error {
	if linked, err := isLinked(s.Data); err != nil || !linked {
		return err
	}
	return errors.Join(s.files.FS().RemoveAll(s.offsets.file.Path()), s.files.FS().RemoveAll(s.times.file.Path()))
}
