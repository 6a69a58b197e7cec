package vfs

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

type osVolume struct {
	*os.File
	device uint64
}

// OpenVolume succeeds only where syncfs promises as much as fsync does.
func (OS) OpenVolume(dir string) (Volume, error) {
	var (
		system unix.Utsname
		volume unix.Statfs_t
		folder unix.Stat_t
	)
	if err := uninterrupted(func() error {
		return errors.Join(unix.Uname(&system), unix.Statfs(dir, &volume), unix.Stat(dir, &folder))
	}); err != nil {
		return nil, &os.PathError{Op: "stat", Path: dir, Err: err}
	}
	if !trustsSyncfs(unix.ByteSliceToString(system.Release[:]), uint32(volume.Type)) {
		return nil, errors.ErrUnsupported
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	return osVolume{file, folder.Dev}, nil
}

// trustsSyncfs rules out Linux before 5.17, whose syncfs drops some errors, and
// network and user-space file systems, which may not pass the call on.
func trustsSyncfs(release string, kind uint32) bool {
	var major, minor int
	if _, err := fmt.Sscanf(release, "%d.%d", &major, &minor); err != nil || major < 5 || major == 5 && minor < 17 {
		return false
	}
	return kind == unix.EXT4_SUPER_MAGIC || kind == unix.XFS_SUPER_MAGIC || kind == unix.BTRFS_SUPER_MAGIC
}

func (v osVolume) Holds(dir string) bool {
	var folder unix.Stat_t
	return unix.Stat(dir, &folder) == nil && folder.Dev == v.device
}

func (v osVolume) Sync() error {
	if err := uninterrupted(func() error { return unix.Syncfs(int(v.Fd())) }); err != nil {
		return &os.PathError{Op: "sync", Path: v.Name(), Err: err}
	}
	// On ext4 with no journal, syncfs writes the inodes after it has flushed the drive's cache. An fsync flushes it again.
	return v.File.Sync()
}
