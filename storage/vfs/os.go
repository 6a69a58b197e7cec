package vfs

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// OS is the operating system's file system.
type OS struct{}

type osFile struct {
	*os.File
	fd int
}

func (f osFile) Descriptor() (int, bool) { return f.fd, true }

// Close cannot be repeated: the descriptor is gone even if the call was interrupted. Lost writes show in Sync.
func (f osFile) Close() error {
	if err := f.File.Close(); !errors.Is(err, syscall.EINTR) {
		return err
	}
	return nil
}

// OpenFile keeps files out of Go's poller, which costs five system calls a file to no end.
func (OS) OpenFile(name string, flag int) (File, error) {
	var fd int
	err := uninterrupted(func() (err error) {
		fd, err = syscall.Open(name, flag|syscall.O_CLOEXEC, 0o644)
		return err
	})
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: name, Err: err}
	}
	return osFile{os.NewFile(uintptr(fd), name), fd}, nil
}

func (OS) List(dir string) ([]Entry, error) {
	found, err := os.ReadDir(dir)
	entries := make([]Entry, len(found))
	for i, entry := range found {
		// A link in a log directory is a partition's folder that was moved to another disk.
		entries[i] = Entry{entry.Name(), entry.Type()&(os.ModeDir|os.ModeSymlink) != 0}
	}
	return entries, err
}

func (OS) MkdirAll(dir string) error    { return os.MkdirAll(dir, 0o755) }
func (OS) Rename(from, to string) error { return os.Rename(from, to) }
func (OS) RemoveAll(name string) error  { return os.RemoveAll(name) }

// SyncDir succeeds on a file system that has no such operation, as some shared folders have not.
func (fs OS) SyncDir(dir string) error {
	err := With(fs, dir, os.O_RDONLY, File.Sync)
	if errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

func (OS) Lock(dir string) (io.Closer, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := uninterrupted(func() error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) }); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ErrLocked
		}
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
