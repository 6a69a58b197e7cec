package cleaner

import (
	"errors"
	"os"
	"path/filepath"
	"slices"

	"sazava/storage/vfs"
)

// A spillFile takes what does not fit a sorter's memory. It exists from its first write.
type spillFile struct {
	pass *Pass
	path string
	file vfs.File
	size int64
}

func (p *Pass) spillFile(name string) *spillFile {
	return &spillFile{pass: p, path: filepath.Join(p.Dir, name+Stage)}
}

func (f *spillFile) append(bytes []byte) error {
	if f.file == nil {
		file, err := f.pass.Files.FS().OpenFile(f.path, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
		if err != nil {
			return err
		}
		f.file = file
	}
	for step := range slices.Chunk(bytes, stepBytes) {
		if err := f.pass.reserve(len(step)); err != nil {
			return err
		}
		if _, err := f.file.WriteAt(step, f.size); err != nil {
			return err
		}
		f.size += int64(len(step))
	}
	return nil
}

func (f *spillFile) read(bytes []byte, position int64) error {
	if _, err := f.file.ReadAt(bytes, position); err != nil {
		return err
	}
	return f.pass.account(len(bytes))
}

func (f *spillFile) remove() error {
	if f.file == nil {
		return nil
	}
	file := f.file
	f.file = nil
	return errors.Join(file.Close(), f.pass.Files.FS().RemoveAll(f.path))
}
