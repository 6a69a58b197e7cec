package storage

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"sazava/protocol/batch"
	"sazava/storage/internal/segment"
	"sazava/storage/producers"
)

// linkAll gives each file of the node's log a second name, and returns a check that those stay as they are.
func linkAll(t *testing.T, n *node) (unchanged func(when string)) {
	kept, contents := t.TempDir(), map[string][]byte{}
	for _, path := range n.files("*") {
		name := filepath.Join(kept, filepath.Base(path))
		check(t, os.Link(path, name))
		content, err := os.ReadFile(name)
		check(t, err)
		contents[name] = content
	}
	return func(when string) {
		t.Helper()
		for name, want := range contents {
			if got, err := os.ReadFile(name); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%s, %s went from %d bytes to %d: %v", when, filepath.Base(name), len(want), len(got), err)
			}
		}
	}
}

func TestFilesWithASecondNameAreNeverWritten(t *testing.T) {
	for name, crash := range map[string]bool{"after a stop": false, "after a crash": true} {
		t.Run(name, func(t *testing.T) {
			n := startNode(t)
			fill(t, n.log, 25)
			if crash {
				check(t, n.log.Sync())
				n.kill()
			} else {
				n.stop()
			}
			unchanged := linkAll(t, n)
			n.start()
			fill(t, n.log, 3)
			n.stop()
			unchanged("after appends")
			n.start()
			for _, end := range []int{26, 23, 12} {
				check(t, n.log.TruncateTo(int64(end)))
				fill(t, n.log, 28-end)
				wantRecords(t, n.log, 0, 28)
			}
			n.stop()
			unchanged("after truncations")
			n.start()
			wantRecords(t, n.log, 0, 28)
		})
	}
}

func TestACutOfALinkedSegmentMayBeInterruptedAnywhere(t *testing.T) {
	for allowed, done := 0, false; !done; allowed++ {
		n := newNode(t, t.TempDir())
		n.start()
		fill(t, n.log, 8)
		n.stop()
		unchanged := linkAll(t, n)
		n.startQuiet()
		left := allowed
		n.disk.obey(func(op, _ string) error {
			if op != "read" && op != "open" {
				left--
			}
			if left < 0 {
				return syscall.EIO
			}
			return nil
		})
		done = n.log.TruncateTo(5) == nil
		n.kill()
		n.start()
		check(t, n.log.TruncateTo(5))
		fill(t, n.log, 2)
		wantRecords(t, n.log, 0, 7)
		n.stop()
		unchanged(fmt.Sprint("after ", allowed, " operations"))
	}
}

func TestKafkasIndexEntriesForRunsOfBatchesAreUsedAsTheyAre(t *testing.T) {
	n := newNode(t, t.TempDir())
	n.config.SegmentBytes = 1 << 20
	n.start()
	fill(t, n.log, 20)
	size := uint32(n.log.Size() / 20)
	n.stop()
	var index []byte
	for run := range slices.Chunk([]uint32{3, 9, 10, 17}, 2) {
		index = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(index, run[1]), run[0]*size)
	}
	path := n.files("*" + segment.IndexSuffix)[0]
	check(t, os.WriteFile(path, index, 0o644))
	n.start()
	for offset := range int64(20) {
		batches, err := readBatches(n.log, offset, 4*int(size))
		if check(t, err); len(batches) == 0 || batches[0].BaseOffset() != offset {
			t.Fatalf("a read from %d gives %d batches", offset, len(batches))
		}
	}
	n.stop()
	if now, _ := os.ReadFile(path); !bytes.Equal(now, index) {
		t.Errorf("the index went from %x to %x", index, now)
	}
}

func TestALogWithKafkasGapsCanBeCompactedAndCut(t *testing.T) {
	n := newNode(t, t.TempDir())
	n.start()
	for offset := range int64(45) {
		var builder batch.Builder
		builder.Add(testTime.UnixMilli(), valueAt(offset), []byte{1})
		_, err := n.log.Append(builder.Finish(nil), producers.AppendOptions{Now: time.Now()})
		check(t, err)
	}
	n.log.SetHighWatermark(45)
	size := n.log.Size() / 45
	n.stop()
	// The first segment and the third are emptied, and the second loses its last three batches.
	logs, folder := n.files("*"+segment.LogSuffix), filepath.Join(n.dirs[0], events.String())
	bases := make([]int64, len(logs))
	for i, path := range logs {
		bases[i], _ = segment.ParseName(filepath.Base(path), segment.LogSuffix)
	}
	for i, kept := range []int64{0, bases[2] - bases[1] - 3, 0} {
		check(t, os.Truncate(logs[i], kept*size))
	}
	for name, content := range CompactedFiles(bases[3], bases[3], time.Now()) {
		check(t, os.WriteFile(filepath.Join(folder, name), content, 0o644))
	}
	wantOffsets := func(end int64) {
		t.Helper()
		var got, want []int64
		for offset := bases[1]; offset < end; offset++ {
			if offset < bases[2]-3 || offset >= bases[3] {
				want = append(want, offset)
			}
		}
		for next := int64(0); next < end; {
			batches, err := readBatches(n.log, next, 1<<20)
			check(t, err)
			for _, b := range batches {
				got, next = append(got, b.BaseOffset()), b.LastOffset()+1
			}
		}
		if _, damaged := n.log.Damage(0); damaged || !slices.Equal(got, want) || n.log.Offsets().Start != 0 {
			t.Fatalf("the log has %v of %+v, not %v; damaged: %t", got, n.log.Offsets(), want, damaged)
		}
	}
	n.start()
	wantOffsets(45)
	check(t, n.log.Scrub(nil))
	n.kill()
	n.config.Compact, n.config.Delete, n.config.SegmentBytes = true, false, 1500
	n.start()
	_, err := n.log.Compact(t.Context(), CompactOptions{BufferBytes: 1 << 20, BytesPerSecond: 1e12, Now: time.Now()})
	if check(t, err); len(n.files("*"+segment.LogSuffix)) >= len(logs) {
		t.Fatal("no segments were merged")
	}
	n.stop()
	n.start()
	wantOffsets(45)
	check(t, n.log.TruncateTo(40))
	wantOffsets(40)
}
