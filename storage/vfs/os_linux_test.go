package vfs

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSpaceCountsInFragments(t *testing.T) {
	for name, stat := range map[string]unix.Statfs_t{
		"virtiofs":         {Bsize: 1 << 20, Frsize: 4096, Blocks: 1000, Bavail: 10},
		"no fragment size": {Bsize: 4096, Blocks: 1000, Bavail: 10},
	} {
		if total, usable := spaceOf(&stat); total != 4096_000 || usable != 40960 {
			t.Errorf("%s: %d bytes of %d are free", name, usable, total)
		}
	}
}

func TestInterruptedCallsAreRepeated(t *testing.T) {
	results := []error{syscall.EINTR, syscall.EINTR, syscall.EIO, nil}
	err := uninterrupted(func() (err error) {
		err, results = results[0], results[1:]
		return err
	})
	if !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v, want the first error that is no interruption", err)
	}
}

func TestHoldTakesRoom(t *testing.T) {
	const size = 300 << 10
	for name, hold := range map[string]func(string, int64) error{
		"as the file system allows": OS{}.Hold,
		"by writing": func(path string, size int64) error {
			return With(OS{}, path, os.O_WRONLY, func(file File) error { return fillWithNoise(file, size) })
		},
	} {
		path := filepath.Join(t.TempDir(), "held")
		var stat unix.Stat_t
		err := errors.Join(WriteFile(OS{}, path, []byte("kept")), hold(path, size), SyncFile(OS{}, path), unix.Stat(path, &stat))
		if err != nil || stat.Blocks*512 < size {
			t.Errorf("%s: the file has %d bytes of blocks: %v", name, stat.Blocks*512, err)
		}
		if content, _ := ReadFile(OS{}, path); !bytes.HasPrefix(content, []byte("kept")) {
			t.Errorf("%s: the content has changed", name)
		}
	}
}

// Like some shared folders, procfs answers the fsync of a directory with EINVAL.
func TestSyncDirWhereDirectoriesCannotBeSynced(t *testing.T) {
	if err := (OS{}).SyncDir("/proc/self"); err != nil {
		t.Error(err)
	}
}
