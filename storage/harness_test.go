package storage

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/batch"
	"sazava/storage/producers"
	"sazava/storage/vfs"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	events   = metadata.TopicPartition{Topic: "events"}
	eventsID = metadata.TopicID{1}
	// testTime is the time of the tests' records.
	testTime = time.Now().Truncate(time.Hour)
)

// tester is what *testing.T and *rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// A node is a Store that a test stops, kills and starts. Its log is that of events.
type node struct {
	t      tester
	dirs   []string
	server *settings.Server
	config settings.Topic
	// journaled gives the node a journal of tiny files, and memory for tails.
	journaled bool

	disk *testDisk
	// fs, if set, takes the place of disk.
	fs    vfs.FS
	store *Store
	log   *Log
}

// newNode returns a stopped node whose segments take about ten small batches.
func newNode(t tester, dirs ...string) *node {
	server, _, err := settings.FromMap(nil)
	check(t, err)
	n := &node{t: t, dirs: dirs, server: server, config: *server.Topic(nil), disk: newTestDisk()}
	n.config.SegmentBytes, n.config.IndexIntervalBytes, n.config.FileDeleteDelayMs = 800, 100, 0
	t.Cleanup(func() {
		if n.store != nil {
			n.kill()
		}
	})
	return n
}

func startNode(t *testing.T) *node {
	n := newNode(t, t.TempDir())
	n.start()
	return n
}

func (n *node) options() Options {
	o := Options{Dirs: n.dirs, NodeID: 1, FS: cmp.Or[vfs.FS](n.fs, n.disk), Settings: func() *settings.Storage { return &n.server.Storage }, OpenFiles: 1024}
	if n.journaled {
		o.journalFileBytes, o.TailBytes = 2560, 1<<20
	}
	return o
}

func (n *node) bind() {
	n.t.Helper()
	var err error
	n.store, err = Open(n.options())
	check(n.t, err)
	check(n.t, n.store.Bind("cluster", "store"))
	check(n.t, n.allowJournal())
}

func (n *node) allowJournal() error {
	if !n.journaled {
		return nil
	}
	n.store.RecordLevel(metadata.Level2)
	for _, d := range n.store.dirs {
		d.recordSeen()
	}
	return n.store.errIfAllFailed()
}

func (n *node) start() {
	n.t.Helper()
	n.bind()
	n.log = n.open(events, eventsID)
}

// startQuiet starts with no background work, so that the test alone decides what happens when.
func (n *node) startQuiet() {
	n.t.Helper()
	n.start()
	n.store.stop()
	n.store.workers.Wait()
	n.store.dirs[0].syncWaiting()
}

func (n *node) open(tp metadata.TopicPartition, id metadata.TopicID) *Log {
	n.t.Helper()
	log, err := n.store.OpenLog(tp, id, new(n.config))
	check(n.t, err)
	return log
}

func (n *node) configure(edit func(*settings.Topic)) {
	edit(&n.config)
	n.log.Configure(new(n.config))
}

func (n *node) stop() {
	n.t.Helper()
	check(n.t, n.store.Close())
	n.store = nil
}

// kill leaves the files as kill -9 would.
func (n *node) kill() {
	n.disk.obey(func(string, string) error { return syscall.EIO })
	_ = n.store.Close() // fails, as it is meant to
	n.store, n.disk = nil, newTestDisk()
}

// checkpoint syncs and commits all of the log, and stores that.
func (n *node) checkpoint() {
	n.t.Helper()
	n.log.SetHighWatermark(math.MaxInt64)
	check(n.t, n.log.Sync())
	check(n.t, n.store.dirs[0].checkpoint())
}

// files returns the files in the folder of events that match, in order.
func (n *node) files(pattern string) []string {
	found, err := filepath.Glob(filepath.Join(n.dirs[0], events.String(), pattern))
	check(n.t, err)
	return found
}

func valueAt(offset int64) []byte { return fmt.Appendf(nil, "value %04d", offset) }

// appendOne appends a batch of one record, whose value and time follow from its offset.
func appendOne(log *Log) error {
	var builder batch.Builder
	end := log.Offsets().End
	builder.Add(testTime.UnixMilli()+end, nil, valueAt(end))
	_, err := log.Append(builder.Finish(nil), producers.AppendOptions{Now: time.Now(), AwaitsSync: true})
	return err
}

func fill(t tester, log *Log, count int) {
	t.Helper()
	for range count {
		check(t, appendOne(log))
	}
}

// readBatches reads from offset to the log's end, maxBytes at a time.
func readBatches(log *Log, offset int64, maxBytes int) (batches []batch.Batch, err error) {
	for {
		read, err := log.Read(offset, math.MaxInt64, maxBytes, true)
		if err != nil || read.Region.Size == 0 {
			return batches, err
		}
		buf, err := read.Region.AppendTo(nil)
		read.Region.Release()
		for err == nil && len(buf) > 0 {
			var b batch.Batch
			if b, buf, err = batch.Next(buf); err == nil {
				batches, err = append(batches, b), b.VerifyCRC()
			}
		}
		if offset = read.Next; err != nil {
			return batches, err
		}
	}
}

// wantRecords checks that a log holds just what appendOne put at the offsets from start up to end.
func wantRecords(t tester, log *Log, start, end int64) {
	t.Helper()
	if got := log.Offsets(); got.Start != start || got.End != end {
		t.Fatalf("the log spans %d to %d, want %d to %d", got.Start, got.End, start, end)
	}
	batches, err := readBatches(log, start, 200)
	check(t, err)
	next := start
	for _, b := range batches {
		for r, err := range b.Records() {
			if check(t, err); r.Offset != next || string(r.Value) != string(valueAt(next)) {
				t.Fatalf("read %q at %d, want %q at %d", r.Value, r.Offset, valueAt(next), next)
			}
			next++
		}
	}
	if next != end {
		t.Fatalf("the records end at %d, want %d", next, end)
	}
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func wantError(t tester, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got the error %v, want one with %q", err, word)
		}
	}
}

func editFile(t tester, path string, edit func([]byte) []byte) {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, edit(content), 0o644))
}

func eventually(t tester, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
