// Package vfs is the seam through which storage reaches the disk, so that
// tests can lose unsynced writes and fail any operation.
//
// # Invariants
//
//   - A file's bytes survive a power cut only after Sync, and its name only
//     after SyncDir of its directory.
//   - A File has no position: every read and write names its offset.
//   - No operation fails because a signal interrupted it.
package vfs

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// An FS is a file system.
type FS interface {
	// OpenFile takes the flags of os.OpenFile.
	OpenFile(name string, flag int) (File, error)
	// List returns a directory's entries, sorted by name.
	List(dir string) ([]Entry, error)
	MkdirAll(dir string) error
	Rename(from, to string) error
	// RemoveAll removes a file or a tree, and succeeds if there is none.
	RemoveAll(name string) error
	SyncDir(dir string) error
	// Lock takes a directory for this caller alone, or fails with ErrLocked. It writes nothing.
	Lock(dir string) (io.Closer, error)
	// Space returns the size of a directory's volume, and how much of it is free. Some do not tell, and give 0 for both.
	Space(dir string) (total, usable int64, err error)
	// Hold grows a file to size bytes, which all take up room on its volume. After an error it may take up a part.
	Hold(name string, size int64) error
}

// An Entry is a name in a directory.
type Entry struct {
	Name  string
	IsDir bool
}

// A File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Stat() (os.FileInfo, error)
	Truncate(size int64) error
	Sync() error
	// Descriptor returns the operating system's number for the file, if it has one.
	Descriptor() (fd int, ok bool)
}

// ErrLocked is a directory that someone else holds.
var ErrLocked = errors.New("in use by another process")

// With runs use on an open file, and closes it.
func With(fs FS, name string, flag int, use func(File) error) error {
	file, err := fs.OpenFile(name, flag)
	if err != nil {
		return err
	}
	return errors.Join(use(file), file.Close())
}

// ReadFile returns all of a small file.
func ReadFile(fs FS, name string) (content []byte, err error) {
	err = With(fs, name, os.O_RDONLY, func(file File) error {
		const sizeMax = 1 << 30
		content, err = io.ReadAll(io.NewSectionReader(file, 0, sizeMax))
		return err
	})
	return content, err
}

// WriteFile writes a file in place. A crash may leave any part of it.
func WriteFile(fs FS, name string, content []byte) error {
	return With(fs, name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, func(file File) error {
		if len(content) == 0 {
			return nil
		}
		_, err := file.WriteAt(content, 0)
		return err
	})
}

// SyncFile makes a file's bytes durable.
func SyncFile(fs FS, name string) error { return With(fs, name, os.O_RDWR, File.Sync) }

// ReplaceFile writes a file durably. A crash leaves the old content or the new.
func ReplaceFile(fs FS, name string, content []byte) error {
	staged := name + ".tmp"
	if err := WriteFile(fs, staged, content); err != nil {
		return err
	}
	if err := SyncFile(fs, staged); err != nil {
		if failed, ok := errors.AsType[*os.PathError](err); ok {
			failed.Op = "stage" // unlike other fsyncs this one may be tried again, as all is written anew
		}
		return err
	}
	if err := fs.Rename(staged, name); err != nil {
		return err
	}
	return fs.SyncDir(filepath.Dir(name))
}
