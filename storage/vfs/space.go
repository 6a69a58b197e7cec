package vfs

import (
	"os"

	"golang.org/x/sys/unix"
)

func (OS) Space(dir string) (total, usable int64, err error) {
	var stat unix.Statfs_t
	if err := uninterrupted(func() error { return unix.Statfs(dir, &stat) }); err != nil {
		return 0, 0, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	total, usable = spaceOf(&stat)
	return total, usable, nil
}

func spaceOf(stat *unix.Statfs_t) (total, usable int64) {
	return int64(stat.Blocks) * blockSize(stat), int64(stat.Bavail) * blockSize(stat)
}
