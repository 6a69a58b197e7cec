package storage

import (
	"testing"

	"golang.org/x/sys/unix"

	"sazava/protocol/batch"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

// spareBytes returns how much more of the disk a file takes than its size.
func spareBytes(t *testing.T, path string) (size, spare int64) {
	var stat unix.Stat_t
	check(t, unix.Stat(path, &stat))
	return stat.Size, stat.Blocks*512 - stat.Size
}

func appendLarge(t *testing.T, log *Log) {
	var builder batch.Builder
	builder.Add(testTime.UnixMilli(), nil, make([]byte, 300_000))
	_, err := log.Append(builder.Finish(nil), producers.AppendOptions{Now: testTime})
	check(t, err)
}

// rounding covers a last block and the file system's own records.
const rounding = 32 << 10

func startOnExt4(t *testing.T, fs vfs.FS) *node {
	n := newNode(t, t.TempDir())
	var stat unix.Statfs_t
	if check(t, unix.Statfs(n.dirs[0], &stat)); stat.Type != unix.EXT4_SUPER_MAGIC {
		t.Skip("blocks are allocated ahead only on ext4")
	}
	n.fs, n.config = fs, *n.server.Topic(nil)
	n.startQuiet()
	return n
}

func TestAllocationAheadIsBoundedAndEndsWithTheSegment(t *testing.T) {
	n := startOnExt4(t, vfs.OS{})
	var most int64
	for n.log.Size() < 17<<20 {
		appendLarge(t, n.log)
		size, spare := spareBytes(t, n.files("*.log")[0])
		if most = max(most, spare); size != n.log.Size() || spare > size/4+rounding || size < 4<<20 && spare > rounding {
			t.Fatalf("a log of %d bytes has a file of %d, and %d to spare", n.log.Size(), size, spare)
		}
	}
	if most < 2<<20 {
		t.Fatalf("at most %d bytes were allocated ahead", most)
	}
	sealed := n.log.Size()
	n.config.SegmentBytes = 1 << 20
	n.log.Configure(new(n.config))
	appendLarge(t, n.log)
	if size, spare := spareBytes(t, n.files("*.log")[0]); size != sealed || spare > rounding {
		t.Errorf("a sealed segment of %d bytes has a file of %d, and %d to spare", sealed, size, spare)
	}
}

// tightDisk always has room for one large append beside the 256 MiB that are kept free.
type tightDisk struct{ vfs.OS }

func (tightDisk) Space(string) (total, usable int64, err error) {
	return 1 << 40, 256<<20 + 400_000, nil
}

func TestAllocationAheadLeavesTheLastRoomAlone(t *testing.T) {
	n := startOnExt4(t, tightDisk{})
	for n.log.Size() < 9<<20 {
		appendLarge(t, n.log)
		if _, spare := spareBytes(t, n.files("*.log")[0]); spare > rounding {
			t.Fatalf("%d bytes were allocated ahead on a disk that is nearly full", spare)
		}
	}
}
