package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// blockSize is the unit of the counts. Bsize is only the best size for a transfer, which on virtiofs is 256 blocks.
func blockSize(stat *unix.Statfs_t) int64 {
	if stat.Frsize > 0 {
		return int64(stat.Frsize) //nolint:unconvert // its type differs between architectures
	}
	return int64(stat.Bsize) //nolint:unconvert // as above
}

// HoldBlocks gives a file blocks for its first size bytes, and changes neither its size nor its
// content. The error is errors.ErrUnsupported where that cannot be done.
func HoldBlocks(file File, size int64) error {
	fd, ok := file.Descriptor()
	if !ok {
		return errors.ErrUnsupported
	}
	return os.NewSyscallError("fallocate", uninterrupted(func() error {
		// A full XFS refuses even a request for blocks that the file already has.
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil || stat.Blocks*512 >= size {
			return err
		}
		return unix.Fallocate(fd, unix.FALLOC_FL_KEEP_SIZE, 0, size)
	}))
}
