package storage

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/records"
)

// pass lets time go by in a bubble, and the work that it starts finish.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestRetention(t *testing.T) {
	// The log has segments at 0, 10 and 20, and each record is a millisecond younger than the last.
	for name, test := range map[string]struct {
		edit                       func(*settings.Topic)
		highWatermark, hide, start int64
	}{
		"nothing due":            {func(*settings.Topic) {}, 25, 0, 0},
		"by age":                 {func(c *settings.Topic) { c.RetentionMs = 81 }, 25, 0, 10},
		"the active one too":     {func(c *settings.Topic) { c.RetentionMs = 1 }, 25, 0, 25},
		"by size":                {func(c *settings.Topic) { c.RetentionBytes = 5 * batchBytes }, 25, 0, 20},
		"never under the size":   {func(c *settings.Topic) { c.RetentionBytes = 5*batchBytes + 1 }, 25, 0, 10},
		"only what is committed": {func(c *settings.Topic) { c.RetentionMs = 1 }, 19, 0, 10},
		"only if told to delete": {func(c *settings.Topic) { c.RetentionMs, c.Delete = 1, false }, 25, 0, 0},
		"below the start":        {func(c *settings.Topic) { c.Delete = false }, 25, 12, 12},
	} {
		t.Run(name, func(t *testing.T) {
			n := startNode(t)
			fill(t, n.log, 25)
			n.configure(test.edit)
			n.log.SetHighWatermark(test.highWatermark)
			check(t, errors.Join(n.log.AdvanceStart(test.hide), n.log.Retain(testTime.Add(100*time.Millisecond))))
			if got, want := len(n.files("*.log")), 3-int(test.start/10); got != want {
				t.Errorf("%d segments are left, want %d", got, want)
			}
			if _, err := n.log.Read(test.start-1, 25, 100, true); !errors.Is(err, ErrOutOfRange) {
				t.Errorf("a read below the start gave %v", err)
			}
			n.stop()
			n.start()
			fill(t, n.log, 1)
			wantRecords(t, n.log, test.start, 26)
		})
	}
}

func TestRetentionWaitsForTheTopicsSettings(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNode(t, t.TempDir())
		var err error
		n.server, _, err = settings.FromMap(map[string]string{"log.retention.bytes": "0", "log.retention.check.interval.ms": "1000"})
		check(t, err)
		n.start()
		fill(t, n.log, 25)
		n.checkpoint()
		n.stop()
		n.bind()
		pass(3 * time.Second)
		n.log = n.open(events, eventsID)
		wantRecords(t, n.log, 0, 25)

		held, err := n.log.Read(0, 25, batchBytes, true)
		check(t, err)
		defer held.Region.Release()
		n.configure(func(c *settings.Topic) { c.RetentionBytes, c.FileDeleteDelayMs = 15*batchBytes, 10_000 })
		pass(time.Second)
		wantRecords(t, n.log, 10, 25)
		if pass(9 * time.Second); len(n.files("*.log.deleted")) != 1 {
			t.Error("the segment was removed before its delay")
		}
		if pass(2 * time.Second); len(n.files("*.deleted")) != 0 {
			t.Error("the segment outlived its delay")
		}
		if content, err := held.Region.AppendTo(nil); err != nil || len(content) != batchBytes {
			t.Errorf("a read under way gave %d bytes, %v", len(content), err)
		}

		n.configure(func(c *settings.Topic) { c.RetentionBytes, c.FileDeleteDelayMs = 0, 0 })
		check(t, n.log.Retain(time.Now()))
		if pass(0); len(n.files("*.deleted")) != 0 {
			t.Error("with no delay, files still wait")
		}
	})
}

func TestBackgroundSyncs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		wantSynced := func(after time.Duration, want int64) {
			t.Helper()
			if pass(after); n.log.Offsets().Synced != want {
				t.Fatalf("synced to %d, want %d", n.log.Offsets().Synced, want)
			}
		}
		fill(t, n.log, 10)
		wantSynced(time.Minute, 0)
		fill(t, n.log, 1) // rolls
		pass(0)
		check(t, n.log.Sync())

		n.configure(func(c *settings.Topic) { c.FlushMessages = 3 })
		fill(t, n.log, 2)
		wantSynced(time.Minute, 11)
		fill(t, n.log, 1)
		wantSynced(0, 14)

		n.configure(func(c *settings.Topic) { c.FlushMs = 2000 })
		fill(t, n.log, 1)
		wantSynced(time.Second, 14)
		wantSynced(2*time.Second, 15)

		n.log.SetHighWatermark(13)
		pass(10 * time.Second)
		n.kill()
		if n.start(); n.log.Offsets().HighWatermark != 13 || n.log.Offsets().Synced != 15 {
			t.Errorf("the checkpoint has %+v", n.log.Offsets())
		}
	})
}

func TestIdleLogsHoldNoFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := startNode(t)
		for i := range int32(20) {
			fill(t, n.open(metadata.TopicPartition{Topic: "idle", Partition: i}, eventsID), 15)
		}
		if pass(3 * sweepInterval); n.disk.open.Load() != 0 {
			t.Errorf("%d files are open", n.disk.open.Load())
		}
		// It only measures its volume, which another program may fill at any time.
		ops, measurement := n.disk.trace(func() { pass(time.Minute) }), "statfs "+strings.TrimLeft(filepath.Base(n.dirs[0]), "0")
		if len(ops) > int(time.Minute/tendInterval) || slices.ContainsFunc(ops, func(op string) bool { return op != measurement }) {
			t.Errorf("an idle store does %q", ops)
		}
	})
}

func TestReadersRaceEverything(t *testing.T) {
	n := startNode(t)
	n.configure(func(c *settings.Topic) { c.RetentionBytes, c.FlushMessages = 30*batchBytes, 4 })
	var readers sync.WaitGroup
	done := make(chan struct{})
	for range 2 {
		readers.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(50 * time.Microsecond):
				}
				batches, err := readBatches(n.log, n.log.Offsets().Start, 300)
				if _, lookup := n.log.MaxTimestampOffset(math.MaxInt64); err == nil {
					err = lookup
				}
				if err != nil && !errors.Is(err, ErrOutOfRange) && !errors.Is(err, records.ErrTruncated) {
					t.Errorf("a read gave %v", err)
				}
				for _, b := range batches {
					if b.MaxTimestamp() != testTime.UnixMilli()+b.BaseOffset() {
						t.Errorf("offset %d has another's batch", b.BaseOffset())
					}
				}
			}
		})
	}
	defer readers.Wait()
	defer close(done)
	for range 60 {
		fill(t, n.log, 17)
		check(t, n.log.TruncateTo(n.log.Offsets().End-8))
		n.log.SetHighWatermark(math.MaxInt64)
		check(t, errors.Join(n.log.Retain(time.Now()), n.log.Tend(time.Now()), n.store.dirs[0].checkpoint()))
		n.store.files.Sweep()
	}
	wantRecords(t, n.log, n.log.Offsets().Start, 60*9)
}
