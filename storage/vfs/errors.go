package vfs

import "errors"

var (
	// ErrDiskFull refuses a write, and passes once there is room again.
	ErrDiskFull = errors.New("the log directory is short of free space")
	// ErrFailed is for good: the log's directory had an I/O error.
	ErrFailed = errors.New("the log directory has failed")
)
