package journal

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"sazava/storage/vfs"
)

type testLog struct{ durable int64 }

func (l *testLog) Journaled(end int64) { l.durable = end }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string, filesMax int) *Journal[*testLog] {
	j := New[*testLog](Options{FS: vfs.OS{}, Dir: dir, FileBytes: 4096, FilesMax: filesMax, Spare: func(int) bool { return true }})
	t.Cleanup(j.Close)
	return j
}

func member(partition int32) *Member[*testLog] {
	return &Member[*testLog]{Log: new(testLog), Key: Key{Partition: partition}, Topic: "t"}
}

// replayed returns each write of a replay as partition/segment@position=bytes, sorted.
func replayed(t *testing.T, dir string) (writes []string) {
	check(t, open(t, dir, 0).Replay(func(e Entry) error {
		writes = append(writes, fmt.Sprintf("%d/%d@%d=%s", e.Partition, e.Segment, e.Position, e.Batches))
		return nil
	}))
	slices.Sort(writes)
	return writes
}

func wantReplay(t *testing.T, dir string, want ...string) {
	t.Helper()
	if got := replayed(t, dir); !slices.Equal(got, want) {
		t.Fatalf("replayed %q, want %q", got, want)
	}
}

func TestOneSyncServesAllLogs(t *testing.T) {
	dir := t.TempDir()
	j, a, b := open(t, dir, 2), member(0), member(1)
	j.Append(a, 0, 0, []byte("one"), 1)
	j.Append(b, 0, 0, []byte("two"), 5)
	j.Append(a, 0, 3, []byte("three"), 2)
	if a.Log.durable != 0 {
		t.Fatal("an entry counts before its sync")
	}
	if check(t, j.Sync()); a.Log.durable != 2 || b.Log.durable != 5 || j.Stats().Syncs != 1 {
		t.Fatalf("durable to %d and %d after %+v", a.Log.durable, b.Log.durable, j.Stats())
	}
	wantReplay(t, dir, "0/0@0=onethree", "1/0@0=two")
}

func TestAFlippedBitCostsOneEntryAndNoVoid(t *testing.T) {
	dir := t.TempDir()
	j, a := open(t, dir, 2), member(0)
	j.Append(a, 0, 0, []byte("cut"), 1)
	check(t, j.Void(a, math.MaxInt64))
	j.Append(a, 0, 0, []byte("first"), 1)
	j.Append(a, 7, 0, []byte("second"), 8)
	check(t, j.Sync())
	content, err := os.ReadFile(filepath.Join(dir, "journal.1"))
	check(t, err)
	for at := range j.current.used {
		content[at] ^= 4
		_, salt, live := readHeader(content)
		kept := withoutVoided(readEntries(content, salt), map[Key]int64{})
		if !live || len(kept) == 0 || slices.ContainsFunc(kept, func(e Entry) bool {
			return !slices.Contains([]string{"first", "second"}, string(e.Batches))
		}) {
			t.Fatalf("with a bit flipped at %d, the file gives %+v", at, kept)
		}
		content[at] ^= 4
	}
}

func TestAFileThatIsUsedAgainShowsNoOldEntry(t *testing.T) {
	dir := t.TempDir()
	j, a := open(t, dir, 1), member(0)
	for i := range int64(10) {
		j.Append(a, 0, 3*i, []byte("old"), i+1)
	}
	check(t, j.Seal())
	wantReplay(t, dir, "0/0@0="+string(bytes.Repeat([]byte("old"), 10)))
	check(t, j.Retire(func(logs []*testLog) error {
		if len(logs) != 1 {
			t.Errorf("%d logs are to be synced", len(logs))
		}
		return nil
	}))
	if j.Covers(a, math.MaxInt64) || !j.Append(a, 0, 30, []byte("new"), 11) {
		t.Fatal("the file was not freed")
	}
	check(t, j.Sync())
	wantReplay(t, dir, "0/0@30=new")
}

func TestAFullJournalStillTakesAVoid(t *testing.T) {
	dir := t.TempDir()
	j, a := open(t, dir, 2), member(0)
	for i := int64(0); j.Append(a, 0, i, []byte("x"), i+1); i++ {
		if i > 2*4096 {
			t.Fatal("the journal has no bound")
		}
	}
	unsynced := errors.New("a segment could not be synced")
	if err := j.Retire(func([]*testLog) error { return unsynced }); !errors.Is(err, unsynced) || j.Append(a, 1, 0, []byte("x"), 1) {
		t.Fatalf("a file was freed without its segments: %v", err)
	}
	check(t, j.Void(a, math.MaxInt64))
	if wantReplay(t, dir); j.Stats().Bypasses != 2 {
		t.Errorf("counted %+v", j.Stats())
	}
}

func TestLogsAppendWhileFilesAreRetired(t *testing.T) {
	j := open(t, t.TempDir(), 1000)
	members := []*Member[*testLog]{member(0), member(1), member(2)}
	var running sync.WaitGroup
	for _, m := range members {
		running.Go(func() {
			for i := range int64(200) {
				if !j.Append(m, 0, 100*i, make([]byte, 100), i+1) || i%7 == 0 && j.Sync() != nil {
					t.Error("an append failed")
				}
			}
		})
	}
	running.Go(func() {
		for range 20 {
			if err := errors.Join(j.Seal(), j.Retire(func([]*testLog) error { return nil }), j.Shrink(1)); err != nil {
				t.Error(err)
			}
		}
	})
	running.Wait()
	check(t, j.Sync())
	for _, m := range members {
		if m.Log.durable != 200 {
			t.Errorf("partition %d is durable to %d", m.Key.Partition, m.Log.durable)
		}
	}
}
