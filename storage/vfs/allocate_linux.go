package vfs

import "golang.org/x/sys/unix"

// Allocate gives a file blocks for bytes that are yet to be written, and leaves its size alone.
// It is a hint: a write that follows reports whatever is wrong with the disk.
func Allocate(file File, position, size int64) {
	if fd, ok := onExt4(file); ok {
		_ = unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, position, size)
	}
}

// Deallocate frees the blocks beyond the end of a file, which must have the given size.
func Deallocate(file File, size int64) error {
	if _, ok := onExt4(file); ok {
		return file.Truncate(size)
	}
	return nil
}

// onExt4 picks the file system that otherwise accounts for each 4 KiB of a write by itself.
// XFS allocates ahead unasked, and Btrfs would stop compressing.
func onExt4(file File) (fd int, ok bool) {
	var stat unix.Statfs_t
	fd, ok = file.Descriptor()
	return fd, ok && uninterrupted(func() error { return unix.Fstatfs(fd, &stat) }) == nil && stat.Type == unix.EXT4_SUPER_MAGIC
}
