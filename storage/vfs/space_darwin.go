package vfs

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// allocatePersist is F_ALLOCATEPERSIST, without which the blocks are freed when the file is closed.
const allocatePersist = 0x8

func blockSize(stat *unix.Statfs_t) int64 { return int64(stat.Bsize) }

// HoldBlocks gives a file blocks until it has size bytes of them, and changes neither its size nor
// its content. The error is errors.ErrUnsupported where that cannot be done.
func HoldBlocks(file File, size int64) error {
	fd, ok := file.Descriptor()
	if !ok {
		return errors.ErrUnsupported
	}
	err := uninterrupted(func() error {
		var stat unix.Stat_t
		if err := unix.Fstat(fd, &stat); err != nil || stat.Blocks*512 >= size {
			return err
		}
		return unix.FcntlFstore(uintptr(fd), unix.F_PREALLOCATE, &unix.Fstore_t{
			Flags: unix.F_ALLOCATEALL | allocatePersist, Posmode: unix.F_PEOFPOSMODE, Length: size - stat.Blocks*512,
		})
	})
	if errors.Is(err, unix.EINVAL) {
		return errors.ErrUnsupported
	}
	return os.NewSyscallError("preallocate", err)
}
