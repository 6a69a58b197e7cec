package storage

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"sazava/internal/metadata"
	"sazava/storage/reserve"
	"sazava/storage/vfs"
)

// A sizedDisk is a volume on which a folder that awaits removal takes up trashBytes.
type sizedDisk struct {
	*testDisk
	total, trashBytes int64
}

func (d sizedDisk) Space(dir string) (total, usable int64, err error) {
	trash, err := filepath.Glob(filepath.Join(dir, "*-delete"))
	return d.total, d.usable.Load() - int64(len(trash))*d.trashBytes, err
}

func (d sizedDisk) Hold(name string, size int64) error {
	return d.do("write", name, func() error { return d.OS.Hold(name, size) })
}

func startSized(t *testing.T, total, usable int64) *node {
	n := newNode(t, t.TempDir())
	n.fs = sizedDisk{n.disk, total, usable}
	n.disk.usable.Store(usable)
	n.startQuiet()
	return n
}

func TestSmallAndUnmeasuredVolumesTakeRecords(t *testing.T) {
	for total, held := range map[int64]int64{0: 0, 32 << 20: 512 << 10, 256 << 20: 4 << 20} {
		n := startSized(t, total, total/2)
		n.store.dirs[0].spaceTender()()
		fill(t, n.log, 3)
		if info, err := os.Stat(filepath.Join(n.dirs[0], reserve.FileName)); n.log.Full() || held > 0 && (err != nil || info.Size() != held) {
			t.Errorf("a volume of %d bytes: full is %t, and the reserve %v: %v", total, n.log.Full(), info, err)
		}
	}
}

func TestLogsHearWhenRoomRunsOutAndComesBack(t *testing.T) {
	n := startSized(t, 256<<20, 128<<20)
	var heard []bool
	n.log.OnChange(func() { heard = append(heard, n.log.Full()) })
	tend := n.store.dirs[0].spaceTender()
	want := func(what string, states ...bool) {
		t.Helper()
		if tend(); !slices.Equal(heard, states) || len(n.store.FullDirs()) > 0 != n.log.Full() {
			t.Fatalf("%s: the log heard %v, want %v; the full directories are %q", what, heard, states, n.store.FullDirs())
		}
		heard = nil
	}
	want("half free")
	n.disk.usable.Store(15 << 20)
	want("below the floor", true)
	n.disk.usable.Store(17 << 20)
	want("just above the floor")
	n.disk.usable.Store(21 << 20)
	want("well above the floor", false)

	n.disk.obey(failing("write", "", syscall.EDQUOT))
	if err := appendOne(n.log); !errors.Is(err, vfs.ErrDiskFull) {
		t.Fatalf("an append beyond a quota gave %v", err)
	}
	want("a quota that free space does not show", true)
	want("the same quota")
	n.disk.heal()
	want("a raised quota", false)
}

func TestTheTrashGoesBeforeAnAppendIsRefused(t *testing.T) {
	for name, next := range map[string]func(*node){
		"an append":  func(n *node) { fill(t, n.log, 1) },
		"the tender": func(n *node) { n.store.dirs[0].spaceTender()() },
	} {
		n := startSized(t, 256<<20, 128<<20)
		n.config.FileDeleteDelayMs = 3_600_000
		doomed := metadata.TopicPartition{Topic: "doomed"}
		n.open(doomed, metadata.TopicID{2})
		check(t, n.store.DeleteLog(doomed))
		next(n)
		if trash, _ := filepath.Glob(filepath.Join(n.dirs[0], "*-delete")); len(trash) > 0 || n.log.Full() {
			t.Errorf("after %s the trash is %q, and full is %t", name, trash, n.log.Full())
		}
	}
}

func TestNewLogsAvoidAFullDirectory(t *testing.T) {
	n := newNode(t, t.TempDir(), t.TempDir())
	n.startQuiet()
	n.store.dirs[1].Refused(syscall.ENOSPC)
	if log := n.open(metadata.TopicPartition{Topic: "new"}, metadata.TopicID{2}); log.Full() {
		t.Errorf("a new log is in %s, which is full", log.Disk())
	}
}
