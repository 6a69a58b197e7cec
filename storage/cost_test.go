package storage

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"sazava/internal/metadata"
	"sazava/storage/producers"
)

func startRoomyNode(t tester, dir string) *node {
	n := newNode(t, dir)
	n.config = *n.server.Topic(nil)
	n.startQuiet()
	fill(t, n.log, 200)
	return n
}

func TestAppendAndTailReadAreCheap(t *testing.T) {
	n := startRoomyNode(t, t.TempDir())
	batches, err := readBatches(n.log, 199, 100)
	check(t, err)
	b := batches[0]
	appendAndRead := func() {
		at, err := n.log.Append(b, producers.AppendOptions{Now: testTime})
		check(t, err)
		n.log.SetHighWatermark(at.EndOffset - 1)
		read, err := n.log.Read(at.BaseOffset-1, at.EndOffset-1, 1<<20, true)
		if check(t, err); read.Region.Size != batchBytes {
			t.Fatalf("read %d bytes", read.Region.Size)
		}
		read.Region.Release()
	}
	for range 100 {
		if ops := n.disk.trace(appendAndRead); !slices.Equal(ops, []string{"write .log"}) {
			t.Fatalf("an append and a read do %q", ops)
		}
	}
	if allocations := testing.AllocsPerRun(1000, appendAndRead); allocations > 0 {
		t.Errorf("%v allocations an append and read", allocations)
	}
}

func TestCleanStartReadsOnlyTheEndsOfSegments(t *testing.T) {
	n := startRoomyNode(t, t.TempDir())
	fill(t, n.log, 10_000)
	n.stop()
	before := n.disk.bytesRead.Load()
	n.startQuiet()
	if read := n.disk.bytesRead.Load() - before; read > 32<<10 {
		t.Errorf("read %d bytes of a log of %d", read, n.log.Size())
	}
	_, err := n.log.BeginEpoch(5)
	check(t, err)
	n.disk.obey(failing("sync", events.String(), errors.New("an unchanged log needs no fsync")))
	n.stop()
}

func TestWaitersShareAnFsyncThatHoldsUpNoAppend(t *testing.T) {
	n := startRoomyNode(t, t.TempDir())
	var fsyncs atomic.Int64
	entered, release := make(chan struct{}), make(chan struct{})
	n.disk.obey(func(op, path string) error {
		if op == "sync" && strings.HasSuffix(path, ".log") && fsyncs.Add(1) == 1 {
			close(entered)
			<-release
		}
		return nil
	})
	var waiters sync.WaitGroup
	wait := func() {
		if err := n.log.Sync(); err != nil {
			t.Error(err)
		}
	}
	waiters.Go(wait)
	<-entered
	for range 10 {
		fill(t, n.log, 1)
		waiters.Go(wait)
	}
	close(release)
	if waiters.Wait(); fsyncs.Load() != 2 || n.log.Offsets().Synced != 210 {
		t.Errorf("%d fsyncs gave %+v", fsyncs.Load(), n.log.Offsets())
	}
}

// BenchmarkManyLogs makes, stops and starts 5,000 logs of one record on the real disk.
func BenchmarkManyLogs(b *testing.B) {
	var create, stop, start time.Duration
	timed := func(total *time.Duration, work func()) {
		began := time.Now()
		work()
		*total += time.Since(began)
	}
	partitions := make([]metadata.TopicPartition, 5000)
	for i := range partitions {
		partitions[i] = metadata.TopicPartition{Topic: "many", Partition: int32(i)}
	}
	for b.Loop() {
		var store *Store
		n := newNode(b, b.TempDir())
		options, config := n.options(), n.server.Topic(nil)
		options.FS = nil
		open := func() {
			var err error
			store, err = Open(options)
			check(b, err)
			check(b, store.Bind("cluster", "store"))
			for _, tp := range partitions {
				_, err := store.OpenLog(tp, eventsID, config)
				check(b, err)
			}
		}
		timed(&create, open)
		for _, log := range store.dirs[0].logs(anyLog) {
			fill(b, log, 1)
		}
		timed(&stop, func() { check(b, store.Close()) })
		timed(&start, open)
		check(b, store.Close())
	}
	b.ReportMetric(create.Seconds()/float64(b.N), "s/create")
	b.ReportMetric(stop.Seconds()/float64(b.N), "s/stop")
	b.ReportMetric(start.Seconds()/float64(b.N), "s/start")
}
