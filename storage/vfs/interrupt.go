package vfs

import (
	"errors"
	"syscall"
)

// uninterrupted repeats a system call that a signal cut short. Go's runtime signals its own
// threads, and FUSE and network file systems then return EINTR in spite of SA_RESTART.
// Package os does the same for the calls that it makes.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, syscall.EINTR) {
			return err
		}
	}
}
