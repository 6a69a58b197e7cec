//go:build !linux

package vfs

// SyncData is Sync, since only Linux has a cheaper call that also empties the drive's cache.
func SyncData(file File) error { return file.Sync() }
