package vfs

import (
	"errors"
	"io"
)

// A Volume is a mounted file system that can be made durable in one step.
type Volume interface {
	io.Closer
	// Holds reports whether a folder is on the volume. It may be a link to another.
	Holds(dir string) bool
	// Sync does the work of an fsync of every file and folder on the volume, whoever
	// wrote them. It fails if any write to the volume has failed since it was opened.
	Sync() error
}

// A VolumeOpener is an FS that may have Volumes.
type VolumeOpener interface {
	OpenVolume(dir string) (Volume, error)
}

// OpenVolume returns the volume that a directory is on. After an error, sync each file by itself.
func OpenVolume(fs FS, dir string) (Volume, error) {
	if opener, ok := fs.(VolumeOpener); ok {
		return opener.OpenVolume(dir)
	}
	return nil, errors.ErrUnsupported
}
