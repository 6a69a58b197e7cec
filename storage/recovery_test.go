package storage

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"sazava/protocol/batch"
	"sazava/protocol/records"
	"sazava/storage/producers"
)

// batchBytes is the size of what appendOne appends, of which a segment takes ten.
const batchBytes = 78

func flip(position int) func([]byte) []byte {
	return func(content []byte) []byte {
		content[position] ^= 0x40
		return content
	}
}

func TestUnsyncedWritesThatNeverArrivedAreATornTail(t *testing.T) {
	for name, test := range map[string]struct {
		segment int
		edit    func([]byte) []byte
		end     int64
	}{
		"half a batch":              {2, func(b []byte) []byte { return b[:len(b)-5] }, 24},
		"zeros":                     {2, func(b []byte) []byte { return append(b, make([]byte, 4096)...) }, 25},
		"zeros in the middle":       {2, func(b []byte) []byte { clear(b[2*batchBytes+9:][:batchBytes]); return b }, 22},
		"a repeated offset":         {2, func(b []byte) []byte { return append(b, b[:batchBytes]...) }, 25},
		"zeros in an older segment": {0, func(b []byte) []byte { clear(b[4*batchBytes+9:]); return b }, 4},
		"a short old segment":       {1, func(b []byte) []byte { return b[:2*batchBytes] }, 12},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, t.TempDir())
			n.startQuiet()
			fill(t, n.log, 25)
			n.kill()
			editFile(t, n.files("*.log")[test.segment], test.edit)
			n.start()
			if n.log.LostRecords() || len(n.files("*.damaged")) > 0 {
				t.Error("taken for damage")
			}
			fill(t, n.log, 1)
			wantRecords(t, n.log, 0, test.end+1)
		})
	}
}

func TestADamagedTailIsReportedUntilTheClusterKnows(t *testing.T) {
	n := startNode(t)
	fill(t, n.log, 25)
	n.checkpoint()
	n.kill()
	editFile(t, n.files("*.log")[2], flip(5*batchBytes-1))
	n.start()
	if from, unsure := n.log.UnsureTail(); !n.log.LostRecords() || !unsure || from != 24 || n.log.Offsets().End != 25 {
		t.Errorf("the log has %+v and is unsure from %d: %t", n.log.Offsets(), from, unsure)
	}
	check(t, n.store.RecordBrokerEpoch(1))
	n.stop()
	if n.start(); n.store.Identity().CleanStop {
		t.Error("a restart hides the loss from the cluster")
	}
}

func TestVanishedFolderIsReported(t *testing.T) {
	n := startNode(t)
	fill(t, n.log, 3)
	n.stop()
	check(t, os.RemoveAll(filepath.Join(n.dirs[0], "events-0")))
	n.bind() // a run that never opens the log does not forget it
	n.stop()
	n.start()
	if wantRecords(t, n.log, 0, 0); !n.log.LostRecords() {
		t.Error("no loss is reported")
	}
}

func TestSideFilesCanBeLost(t *testing.T) {
	spoilers := map[string]func(path string){
		"removed": func(path string) { check(t, os.Remove(path)) },
		"emptied": func(path string) { check(t, os.Truncate(path, 0)) },
		"zeroed":  func(path string) { check(t, os.WriteFile(path, make([]byte, 408), 0o644)) },
		"flipped": func(path string) { editFile(t, path, flip(7)) },
	}
	for _, pattern := range []string{"*.index", "*.timeindex", "*.snapshot", "leader-epoch-checkpoint", "partition.metadata", "../log-checkpoint"} {
		for how, spoil := range spoilers {
			if how == "flipped" && pattern == "leader-epoch-checkpoint" {
				spoil = func(path string) { check(t, os.WriteFile(path, []byte("0\n1\n8 0\n"), 0o644)) }
			}
			t.Run(filepath.Base(pattern)+" "+how, func(t *testing.T) {
				n := startNode(t)
				first := idempotent(0)
				_, err := n.log.Append(first, producers.AppendOptions{Now: time.Now()})
				check(t, err)
				fill(t, n.log, 24)
				n.stop()
				for _, path := range n.files(pattern) {
					spoil(path)
				}
				n.start()
				wantRecords(t, n.log, 0, 25)
				for offset := range int64(25) {
					if found, err := n.log.OffsetForTime(testTime.UnixMilli()+offset, 25); err != nil || found.Offset != offset {
						t.Fatalf("the time of %d gave %+v, %v", offset, found, err)
					}
				}
				retry, err := n.log.Append(first, producers.AppendOptions{Now: time.Now()})
				if check(t, err); !retry.Duplicate || n.log.EpochAt(24) != 0 || n.log.LostRecords() {
					t.Errorf("a retry gave %+v; epoch %d; lost records: %t", retry, n.log.EpochAt(24), n.log.LostRecords())
				}
			})
		}
	}
}

func TestDeletedRecordsStayHiddenWhenOneFileOfStartsIsLost(t *testing.T) {
	for _, name := range []string{"log-checkpoint", "log-starts"} {
		n := startNode(t)
		fill(t, n.log, 25)
		n.log.SetHighWatermark(25)
		check(t, errors.Join(n.log.AdvanceStart(13), n.log.SyncStart()))
		if _, err := os.Stat(filepath.Join(n.dirs[0], "log-starts")); !errors.Is(err, os.ErrNotExist) {
			t.Fatalf("level 1 has a second copy of the starts: %v", err)
		}
		n.journaled = true
		check(t, n.allowJournal())
		path := filepath.Join(n.dirs[0], name)
		for how, spoil := range map[string]func(){"removed": func() { check(t, os.Remove(path)) }, "flipped": func() { editFile(t, path, flip(20)) }} {
			n.stop()
			spoil()
			if n.start(); n.log.Offsets().Start != 13 {
				t.Fatalf("with %s %s: %+v", name, how, n.log.Offsets())
			}
			wantRecords(t, n.log, 13, 25)
		}
	}
}

// idempotent returns what appendOne would append at offset 0, from a producer.
func idempotent(sequence int32) batch.Batch {
	var builder batch.Builder
	builder.Add(testTime.UnixMilli(), nil, valueAt(0))
	return builder.Finish(&batch.Producer{ID: 7, BaseSequence: sequence})
}

func TestTruncationRewindsProducers(t *testing.T) {
	n := startNode(t)
	for sequence := range int32(25) {
		_, err := n.log.Append(idempotent(sequence), producers.AppendOptions{Now: time.Now()})
		check(t, err)
	}
	n.checkpoint()
	check(t, n.log.TruncateTo(13))
	for range 2 {
		if got := n.log.Producers(); len(got) != 1 || got[0].LastSequence != 12 || n.log.Offsets().HighWatermark != 13 || n.log.LostRecords() {
			t.Fatalf("got %+v and %+v", got, n.log.Offsets())
		}
		n.kill()
		n.start()
	}
}

func TestFollowerRefusesBadBatches(t *testing.T) {
	at := func(offset int64, epoch int32) []byte {
		b := idempotent(0)
		b.SetBaseOffset(offset)
		b.SetLeaderEpoch(epoch)
		return b
	}
	for name, test := range map[string]struct {
		second []byte
		want   error
	}{
		"bad checksum":    {flip(70)(at(1, 3)), records.ErrCorrupt},
		"repeated offset": {at(0, 3), records.ErrCorrupt},
		"falling epoch":   {at(1, 2), records.ErrCorrupt},
		"later epoch":     {at(1, 5), nil},
	} {
		n := startNode(t)
		err := n.log.AppendReplicated(append(at(0, 3), test.second...), 4, time.Now())
		if !errors.Is(err, test.want) || n.log.Offsets().End != 1 || n.log.Err() != nil {
			t.Errorf("%s: got %v and %+v", name, err, n.log.Offsets())
		}
	}

	n := startNode(t)
	far := at(3*math.MaxInt32, 3)
	check(t, n.log.AppendReplicated(append(at(0, 3), far...), 3, time.Now()))
	if end := n.log.Offsets().End; end != 1 {
		t.Errorf("a gap that ends a reply was taken on trust, up to %d", end)
	}
	check(t, n.log.AppendReplicated(far, 3, time.Now()))
	n.kill()
	n.start()
	if got, err := readBatches(n.log, 1, 100); err != nil || len(got) != 1 || !bytes.Equal(got[0], far) {
		t.Errorf("after a gap of more than 32 bits: %d batches, %v", len(got), err)
	}
}

func TestSyncsComeInTimeForAPowerCut(t *testing.T) {
	n := newNode(t, filepath.Join(t.TempDir(), "data"))
	n.startQuiet()
	wantInOrder := func(work func(), want ...string) {
		t.Helper()
		ops := n.disk.trace(work)
		rest := ops
		for _, op := range want {
			i := slices.Index(rest, op)
			if i < 0 {
				t.Fatalf("%q is missing or early in %q", op, ops)
			}
			rest = rest[i+1:]
		}
	}
	sync := func() { check(t, n.log.Sync()) }
	fill(t, n.log, 10)
	wantInOrder(sync, "sync .log", "sync partition.metadata", "sync events-0", "sync data")
	fill(t, n.log, 5)
	wantInOrder(sync, "sync .log", "sync .index", "sync .timeindex", "sync 10.log", "sync 10.snapshot",
		"sync leader-epoch-checkpoint.tmp", "rename leader-epoch-checkpoint.tmp", "sync events-0")
	n.checkpoint()
	wantInOrder(func() { check(t, n.log.TruncateTo(12)) },
		"sync log-checkpoint.tmp", "rename log-checkpoint.tmp", "sync data", "truncate 10.log", "sync 10.log")
	fill(t, n.log, 1)
	wantInOrder(n.stop, "sync 10.log", "sync 13.snapshot", "sync events-0", "rename log-checkpoint.tmp", "rename clean-shutdown.tmp", "sync data")
	wantInOrder(n.start, "remove clean-shutdown", "sync data", "open .log")
}
