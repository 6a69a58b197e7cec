package vfs

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSyncfsIsTrustedOnlyWhereItReportsErrors(t *testing.T) {
	for _, c := range []struct {
		release string
		kind    uint32
		want    bool
	}{
		{"6.1.0-18-amd64", unix.EXT4_SUPER_MAGIC, true},
		{"5.17.0", unix.XFS_SUPER_MAGIC, true},
		{"5.15.0-91-generic", unix.EXT4_SUPER_MAGIC, false},
		{"4.19.0", unix.EXT4_SUPER_MAGIC, false},
		{"unknown", unix.EXT4_SUPER_MAGIC, false},
		{"6.1.0", unix.FUSE_SUPER_MAGIC, false},
		{"6.1.0", unix.NFS_SUPER_MAGIC, false},
	} {
		if got := trustsSyncfs(c.release, c.kind); got != c.want {
			t.Errorf("Linux %s with file system %#x: got %t", c.release, c.kind, got)
		}
	}
}

func TestAVolumeDoesNotHoldALinkToAnother(t *testing.T) {
	dir := t.TempDir()
	volume, err := OpenVolume(OS{}, dir)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip("syncfs is not used here")
	} else if err != nil {
		t.Fatal(err)
	}
	defer volume.Close()
	link := filepath.Join(dir, "moved")
	if err := os.Symlink("/proc", link); err != nil {
		t.Fatal(err)
	}
	if !volume.Holds(dir) || volume.Holds(link) {
		t.Errorf("holds its own folder: %t; holds the link: %t", volume.Holds(dir), volume.Holds(link))
	}
}
