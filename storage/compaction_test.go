package storage

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/batch"
)

func TestCompactionKeepsEachKeysNewestRecordInItsCodec(t *testing.T) {
	for c := range batch.Zstd + 1 {
		n := startCompacted(t)
		n.codec = c
		n.put("a=1 b=1 c=1", "a=2", "d=1 a=3 =empty")
		n.roll()
		n.put("b=2")
		n.compact()
		const want = "1:b=1 2:c=1 4:d=1 5:a=3 6:=empty 7:b=2" // the active segment counts for nothing
		n.want(want)
		if first := n.batches()[0]; first.Codec() != c || first.BaseOffset() != 0 || n.log.CleanedThrough() != 7 {
			t.Errorf("codec %d: header %x, cleaned through %d", c, first[:batch.HeaderSize], n.log.CleanedThrough())
		}
		n.kill()
		n.start()
		n.want(want)
		if n.log.CleanedThrough() != 7 || n.log.Offsets().Start != 0 {
			t.Errorf("after a restart: %+v, cleaned through %d", n.log.Offsets(), n.log.CleanedThrough())
		}
	}
}

func TestCompactionIsExactWithFarMoreKeysThanFitItsBuffer(t *testing.T) {
	n := startCompacted(t)
	n.buffer = 1
	n.configure(func(c *settings.Topic) { c.SegmentBytes = 4000 })
	for i := range 600 {
		n.put(fmt.Sprintf("k%d=%d", i*i%401, i))
	}
	n.roll()
	want := n.table()
	n.compact()
	if got := n.table(); !maps.Equal(got, want) || len(n.batches()) > len(want)+len(n.files("*.log")) || len(n.files("*.cleaned")) > 0 {
		t.Errorf("%d batches and %d keys, want %d keys; staged: %q", len(n.batches()), len(got), len(want), n.files("*.cleaned"))
	}
}

func TestTombstonesWaitForTheirHorizonAndForEveryReplica(t *testing.T) {
	n := startCompacted(t)
	n.put("a=1", "a", "b=1")
	n.roll()
	n.now = n.now.Add(10 * day) // the horizon counts from the first cleaning
	n.compact()
	n.stop()
	n.start()
	n.now = n.now.Add(day - time.Millisecond)
	n.wantDue(false)
	n.now = n.now.Add(time.Millisecond)
	n.wantDue(true)

	n.log.SetRemovalBound(1)
	check(t, n.tryCompact())
	n.want("1:a 2:b=1")
	n.wantDue(false)
	n.log.SetRemovalBound(2)
	n.wantDue(true)
	check(t, n.tryCompact())
	n.want("2:b=1")
	n.now = n.now.Add(100 * day)
	n.wantDue(false)
}

func TestAnEarlyPassKeepsATombstoneAndTheEndStaysReachable(t *testing.T) {
	n := startCompacted(t)
	n.put("a=1", "a")
	n.roll()
	n.compact()
	n.now = n.now.Add(day - time.Millisecond)
	n.compact()
	n.want("1:a")
	n.now = n.now.Add(time.Millisecond)
	n.compact()
	n.want("1:()")
}

func TestCompactionOfTransactions(t *testing.T) {
	n := startCompacted(t)
	n.put("a=1")
	n.transact(1, "a=aborted")
	n.transact(2, "b=1")
	n.roll()
	n.end(1, false)
	n.end(2, true)
	n.transact(1, "c=1")
	n.end(1, true)
	n.put("c=2")
	n.roll()
	n.transact(3, "a=open")
	n.put("b=2")
	n.roll()

	n.compact()
	n.want("0:a=1 2:b=1 3:abort 4:commit 5:() 6:commit 7:c=2 8:a=open 9:b=2")
	n.now = n.now.Add(day)
	n.compact() // the abort has no data left; producer 1 is known by its emptied batch
	n.want("0:a=1 2:b=1 4:commit 5:() 6:commit 7:c=2 8:a=open 9:b=2")
	if aborted, err := n.log.Aborted(0, 10); len(aborted) > 0 || err != nil {
		t.Errorf("an abort outlived its marker: %v, %v", aborted, err)
	}

	n.end(3, false)
	n.roll()
	n.log.ExpireProducers(n.now.Add(100*day), day)
	for range 2 {
		n.compact()
		n.now = n.now.Add(day)
	}
	n.want("0:a=1 7:c=2 9:b=2 10:abort")
}

func TestCompactionStopsAtTheHighWatermark(t *testing.T) {
	n := startCompacted(t)
	n.put("a=1")
	n.roll()
	var builder batch.Builder
	builder.Add(n.now.UnixMilli(), []byte("a"), []byte("uncommitted"))
	b := builder.Finish(nil)
	b.SetBaseOffset(1)
	b.SetLeaderEpoch(0)
	check(t, n.log.AppendReplicated(b, 0, n.now))
	n.roll()
	n.compact()
	n.want("0:a=1 1:a=uncommitted")
}

func TestConsumersAreSparedEmptiedBatches(t *testing.T) {
	n := startCompacted(t)
	for id, text := range []string{"a=1", "a=2", "b=1", "a=3", "a=4", "a=5", "c=1", "a"} {
		n.write(&batch.Producer{ID: int64(id)}, text)
		if id == 4 {
			n.roll()
			n.configure(func(c *settings.Topic) { c.SegmentBytes = 330 }) // too small to merge the two
		}
	}
	n.roll()
	for range 2 {
		n.compact()
		n.now = n.now.Add(day)
	}
	n.want("0:() 1:() 2:b=1 3:() 4:() 5:() 6:c=1 7:()")
	for maxBytes, want := range map[int]string{1: "2:b=1|6:c=1|7:()", 1 << 20: "2:b=1 3:()|6:c=1 7:()"} {
		var replies []string
		for offset := int64(0); offset < 8; {
			read, err := n.log.ReadForConsumer(offset, 8, maxBytes, true)
			check(t, err)
			buf, err := read.Region.AppendTo(nil)
			read.Region.Release()
			check(t, err)
			batches := split(t, buf)
			replies, offset = append(replies, dump(t, batches)), batches[len(batches)-1].LastOffset()+1
		}
		if got := strings.Join(replies, "|"); got != want {
			t.Errorf("within %d bytes: %s, want %s", maxBytes, got, want)
		}
	}
}

func split(t tester, buf []byte) (batches []batch.Batch) {
	for len(buf) > 0 {
		b, rest, err := batch.Next(buf)
		check(t, err)
		batches, buf = append(batches, b), rest
	}
	return batches
}

func TestWhenCompactionIsDue(t *testing.T) {
	n := startCompacted(t)
	n.put("a=1", "b=1", "c=1")
	n.wantDue(false)
	n.roll()
	n.wantDue(true)
	n.compact()
	n.put("a=2", "b=2")
	n.roll()
	n.wantDue(false) // two fifths are dirty
	n.configure(func(c *settings.Topic) { c.MinCleanableDirtyRatio = 0.4 })
	n.wantDue(true)

	n.configure(func(c *settings.Topic) { c.MinCompactionLagMs = 1000 })
	n.wantDue(false)
	n.compact()
	n.want("0:a=1 1:b=1 2:c=1 3:a=2 4:b=2")
	n.now = n.now.Add(time.Second)
	n.wantDue(true)

	n.put("c=2")
	n.configure(func(c *settings.Topic) { c.MinCleanableDirtyRatio, c.MaxCompactionLagMs = 1, 5000 })
	n.now = n.now.Add(4 * time.Second)
	n.wantDue(false)
	n.now = n.now.Add(2 * time.Second)
	n.wantDue(true)
	n.compact()
	n.want("3:a=2 4:b=2 5:c=2")
}

func TestCompactionMergesSmallSegmentsAndLeavesFullOnes(t *testing.T) {
	n := startCompacted(t)
	for i := range 100 {
		n.put(fmt.Sprintf("k%d=1", min(i, 11)))
	}
	n.roll()
	before, err := os.Stat(n.files("*.log")[0])
	check(t, err)
	n.compact()
	after, err := os.Stat(n.files("*.log")[0])
	check(t, err)
	if !os.SameFile(before, after) || len(n.files("*.log")) != 3 || len(n.files("*.index")) != 3 || len(n.files("*.snapshot")) != 1 {
		t.Errorf("the first segment was kept: %t; files: %q", os.SameFile(before, after), n.files("*"))
	}
}

func TestMergingDoesNotKeepRecordsFromRetention(t *testing.T) {
	n := startCompacted(t)
	n.configure(func(c *settings.Topic) { c.Delete, c.RetentionMs = true, (3 * day).Milliseconds() })
	for i := range 10 {
		n.put(fmt.Sprintf("k%d=1", i))
		n.roll()
		n.compact()
		n.now = n.now.Add(day)
	}
	if table := n.table(); table["k2"] != "" || table["k6"] == "" {
		t.Errorf("after 10 days with a retention of 3: %v", table)
	}
}

func TestTheCleanerKeepsCoordinatorsLogsSmallUnasked(t *testing.T) {
	n := newCompacted(t, t.TempDir())
	n.server.LogCleanerEnable, n.server.LogCleanerBackoff, n.config.SegmentBytes = true, 0, 100<<20
	n.start()
	offsets := n.open(metadata.TopicPartition{Topic: metadata.OffsetsTopic}, metadata.TopicID{2})
	ordinary, value := n.log, strings.Repeat("v", 100_000)
	for _, n.log = range []*Log{ordinary, offsets} {
		n.put(slices.Repeat([]string{"k=" + value}, 50)...)
	}
	eventually(t, "the offsets are compacted", func() bool { return offsets.Size() < 1300_000 })
	if ordinary.Size() < 5_000_000 || n.table()["k"] != value {
		t.Errorf("an ordinary log has %d bytes left, or the newest value is lost", ordinary.Size())
	}
}

func TestTheCleanerFollowsItsSettingsAtOnce(t *testing.T) {
	for key, slow := range map[string]string{"log.cleaner.backoff.ms": "86400000", "log.cleaner.io.max.bytes.per.second": "1"} {
		synctest.Test(t, func(t *testing.T) {
			n := newCompacted(t, t.TempDir())
			static, _, err := settings.FromMap(nil)
			check(t, err)
			var current atomic.Pointer[settings.Server]
			current.Store(static.WithDynamic(map[string]string{key: slow}, nil))
			o := n.options()
			o.Settings = func() *settings.Storage { return &current.Load().Storage }
			n.store, err = Open(o)
			check(t, err)
			check(t, n.store.Bind("cluster", "store"))
			n.log = n.open(events, eventsID)
			n.put(slices.Repeat([]string{"k=" + strings.Repeat("v", 100_000)}, 5)...)
			n.roll()
			if pass(time.Minute); n.log.CleanedThrough() != 0 {
				t.Fatalf("%s=%s does not hold the cleaner back", key, slow)
			}
			current.Store(static)
			if pass(time.Minute); n.log.CleanedThrough() == 0 {
				t.Errorf("the cleaner still goes by %s=%s", key, slow)
			}
		})
	}
}
