package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

// SyncData is Sync without the wait for the file's times.
func SyncData(file File) error {
	f, ok := file.(osFile)
	if !ok {
		return file.Sync()
	}
	if err := uninterrupted(func() error { return unix.Fdatasync(f.fd) }); err != nil {
		return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}
