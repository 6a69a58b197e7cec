package etcdnode

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/config"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"sazava/storage/reserve"
	"sazava/storage/vfs"
)

// A fillableDisk can say that another program has taken its last byte.
type fillableDisk struct {
	vfs.OS
	full atomic.Bool

	mu sync.Mutex
	// snapshots names the snapshots' files that were opened.
	snapshots []string
}

func (d *fillableDisk) OpenFile(name string, flag int) (vfs.File, error) {
	if strings.HasSuffix(name, ".snap") {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.snapshots = append(d.snapshots, name)
	}
	return d.OS.OpenFile(name, flag)
}

const fillableBytes = 256 << 20

func (d *fillableDisk) Space(string) (total, usable int64, err error) {
	if d.full.Load() {
		return fillableBytes, 0, nil
	}
	return fillableBytes, fillableBytes / 2, nil
}

func sizeAndBlocks(path string) (size, blockBytes int64) {
	var stat syscall.Stat_t
	if syscall.Stat(path, &stat) != nil {
		return 0, 0
	}
	return stat.Size, stat.Blocks * 512
}

// This test also holds etcd to what room relies on: the names of its files, and the line before a snapshot.
func TestAMemberHoldsRoomForItsComingWrites(t *testing.T) {
	t.Parallel()
	path, disk := t.TempDir(), new(fillableDisk)
	if err := vfs.With(disk, filepath.Join(path, "probe"), os.O_WRONLY|os.O_CREATE, func(f vfs.File) error { return vfs.HoldBlocks(f, 1) }); errors.Is(err, errors.ErrUnsupported) {
		t.Skip("this file system cannot set blocks aside")
	}
	n := newBareNode(t, nil, path)
	cfg := n.memberConfig(loneAddress)
	cfg.SnapshotCount, cfg.MaxSnapFiles, n.directory.room = 20, 0, newRoom(disk, path)
	m, err := n.startMember(cfg)
	check(t, err)
	check(t, m.awaitQuorum(t.Context(), func() {}))
	server := m.server
	put := func(bytes int) {
		_, err := server.Put(t.Context(), &pb.PutRequest{Key: []byte("k"), Value: []byte(strings.Repeat("v", bytes))})
		check(t, err)
	}
	segments := func(pattern string) []string {
		names, err := filepath.Glob(filepath.Join(datadir.ToWALDir(path), pattern))
		check(t, err)
		return names
	}
	reserved := func() int64 {
		size, _ := sizeAndBlocks(filepath.Join(path, reserve.FileName))
		return size
	}
	isHeld := func(context.Context) bool {
		written, next := segments("*.wal"), segments("*.tmp")
		for _, name := range append(next, written[len(written)-1]) {
			if _, blocks := sizeAndBlocks(name); blocks < wal.SegmentSizeBytes+overrunBytes {
				return false
			}
		}
		_, blocks := sizeAndBlocks(cfg.BackendPath())
		return len(next) == 2 && blocks >= server.Backend().Size()+fillableBytes/64 && reserved() == 8<<20
	}
	eventually(t, "the room is held", isHeld)
	for len(segments("*.wal")) < 2 {
		put(1 << 20)
	}
	eventually(t, "the room is held after a new segment", isHeld)
	if shortage := n.Shortage(); shortage != "" {
		t.Errorf("a volume with room is short: %s", shortage)
	}

	disk.full.Store(true)
	eventually(t, "the shortage shows", func(context.Context) bool { return n.Shortage() != "" })
	eventually(t, "etcd has written two snapshots into files that were held for them", func(context.Context) bool {
		put(1)
		disk.mu.Lock()
		defer disk.mu.Unlock()
		if len(disk.snapshots) < 2 {
			return false
		}
		return !slices.ContainsFunc(disk.snapshots[:2], func(name string) bool { size, _ := sizeAndBlocks(name); return size == 0 })
	})
}

func TestAStartTakesOverTheSegmentThatWasHeld(t *testing.T) {
	r := newRoom(vfs.OS{}, t.TempDir())
	logDir := datadir.ToWALDir(r.dir)
	check(t, os.MkdirAll(logDir, 0o700))
	for _, name := range []string{"0000000000000000-0000000000000000.wal", "1.tmp"} {
		check(t, os.WriteFile(filepath.Join(logDir, name), nil, 0o600))
	}
	held, err := os.Stat(filepath.Join(logDir, "1.tmp"))
	check(t, err)
	check(t, r.prepare(&config.ServerConfig{DataDir: r.dir}))
	if next, err := os.Stat(filepath.Join(logDir, "0.tmp")); err != nil || !os.SameFile(held, next) {
		t.Errorf("the first segment that etcd prepares is not the one that was held: %v", err)
	}
}
