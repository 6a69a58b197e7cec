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

// OpenFile keeps files out of Go's poller, which costs five system calls a file to no end.
func (OS) OpenFile(name string, flag int) (File, error) {
	fd, err := syscall.Open(name, flag|syscall.O_CLOEXEC, 0o644)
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
func (fs OS) SyncDir(dir string) error  { return With(fs, dir, os.O_RDONLY, File.Sync) }

func (OS) Lock(dir string) (io.Closer, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ErrLocked
		}
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (OS) Space(dir string) (total, usable int64, err error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return 0, 0, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return int64(stat.Blocks * uint64(stat.Bsize)), int64(stat.Bavail * uint64(stat.Bsize)), nil
}
