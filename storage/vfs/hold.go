package vfs

import (
	"errors"
	"math/rand/v2"
	"os"
)

// Hold writes the bytes where the file system cannot set blocks aside.
func (fs OS) Hold(name string, size int64) error {
	return With(fs, name, os.O_WRONLY|os.O_CREATE, func(file File) error {
		switch err := HoldBlocks(file, size); {
		case errors.Is(err, errors.ErrUnsupported):
			return fillWithNoise(file, size)
		case err != nil:
			return err
		}
		return file.Truncate(size)
	})
}

// fillWithNoise writes no zeros, since a file system that compresses would store them in no room at all.
func fillWithNoise(file File, size int64) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	noise, chunk := rand.NewChaCha8([32]byte{}), make([]byte, 256<<10)
	for position := info.Size(); position < size; position += int64(len(chunk)) {
		chunk = chunk[:min(int64(len(chunk)), size-position)]
		_, _ = noise.Read(chunk) // it never fails
		if _, err := file.WriteAt(chunk, position); err != nil {
			return err
		}
	}
	return nil
}
