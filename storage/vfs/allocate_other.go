//go:build !linux

package vfs

// Allocate does nothing outside Linux.
func Allocate(File, int64, int64) {}

// Deallocate has nothing to undo outside Linux.
func Deallocate(File, int64) error { return nil }
