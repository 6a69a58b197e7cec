package storage

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"sazava/protocol/batch"
	"sazava/storage/producers"
)

var (
	compactionRecords = flag.Int("compaction.records", 1_000_000, "the records in the smaller log of BenchmarkCompaction")
	compactionBuffer  = flag.Int64("compaction.buffer", 16<<20, "log.cleaner.dedupe.buffer.size in BenchmarkCompaction")
)

// BenchmarkCompaction makes one pass over a log, and over one ten times as
// long. Time is linear if ns/record agrees between the two. peak-MiB is how far
// the process's resident memory rose, where /proc tells. Like the tests, it
// skips fsync.
func BenchmarkCompaction(b *testing.B) {
	for _, keys := range []string{"few", "many"} {
		for _, records := range []int{*compactionRecords, 10 * *compactionRecords} {
			distinct := map[string]int{"few": 10_000, "many": records}[keys]
			b.Run(fmt.Sprintf("keys=%s/records=%d", keys, records), func(b *testing.B) {
				var peak int64
				for b.Loop() {
					b.StopTimer()
					n := benchmarkLog(b, records, distinct)
					grown := watchMemory()
					b.StartTimer()
					n.compact()
					b.StopTimer()
					peak = max(peak, grown())
					n.kill()
					check(b, os.RemoveAll(n.dirs[0]))
					b.StartTimer()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*records), "ns/record")
				if peak > 0 {
					b.ReportMetric(float64(peak)/(1<<20), "peak-MiB")
				}
				if peak > *compactionBuffer {
					b.Errorf("memory rose by %d bytes, with a buffer of %d", peak, *compactionBuffer)
				}
			})
		}
	}
}

// benchmarkLog writes records of about 100 bytes, 100 a batch, under keys drawn at random.
func benchmarkLog(b *testing.B, records, keys int) *compacted {
	n := newCompacted(b, b.TempDir())
	n.buffer, n.config.SegmentBytes, n.config.IndexIntervalBytes = *compactionBuffer, 100<<20, 4096
	n.start()
	var builder batch.Builder
	random, key, value := rand.New(rand.NewPCG(1, 2)), make([]byte, 16), make([]byte, 76)
	for range records / 100 {
		for range 100 {
			binary.BigEndian.PutUint64(key, uint64(random.IntN(keys)))
			builder.Add(n.now.UnixMilli(), key, value)
		}
		n.append(builder.Finish(nil), producers.AppendOptions{Now: n.now})
	}
	n.roll()
	return n
}

// watchMemory returns a function that ends the watch, and tells the most by which resident memory rose.
func watchMemory() (grown func() int64) {
	resident := func() (bytes int64) {
		statm, _ := os.ReadFile("/proc/self/statm") // nothing is reported without it
		_, _ = fmt.Sscan(string(statm), new(int64), &bytes)
		return bytes * int64(os.Getpagesize())
	}
	debug.FreeOSMemory()
	before, peak, done := resident(), int64(0), make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ticks := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-done:
				return
			case <-ticks:
				peak = max(peak, resident()-before)
			}
		}
	})
	return func() int64 {
		close(done)
		watcher.Wait()
		return peak
	}
}
