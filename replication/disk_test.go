package replication

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/replication/partition"
	"sazava/storage/vfs"
)

// A testDisk can be full, fail or stall. It never really syncs.
type testDisk struct {
	vfs.OS
	broken atomic.Bool
	syncs  atomic.Int64
	// low leaves less than the reserve, and full fails whatever takes space.
	low, full atomic.Bool
	// stuck counts the operations that have been held up.
	stuck atomic.Int64
	// spared names paths that no stall applies to.
	spared atomic.Pointer[string]

	mu sync.Mutex
	// held is closed when operations of the kind heldOp, on paths that contain heldPart, may go on.
	held             chan struct{}
	heldOp, heldPart string
}

func (d *testDisk) hold(folder string) { d.stall("sync", "/"+folder+"/") }

func (d *testDisk) stall(op, part string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.held, d.heldOp, d.heldPart = make(chan struct{}), op, part
}

func (d *testDisk) pass(op, path string) {
	d.mu.Lock()
	held, applies := d.held, op == d.heldOp && strings.Contains(path, d.heldPart)
	d.mu.Unlock()
	if spared := d.spared.Load(); held != nil && applies && (spared == nil || !strings.Contains(path, *spared)) {
		d.stuck.Add(1)
		<-held
	}
}

func (d *testDisk) Space(string) (total, usable int64, err error) {
	if d.low.Load() {
		return 1 << 40, 1 << 20, nil
	}
	return 1 << 40, 1 << 39, nil
}

func (d *testDisk) Hold(string, int64) error {
	if d.full.Load() {
		return syscall.ENOSPC
	}
	return nil
}

func (d *testDisk) MkdirAll(dir string) error {
	if d.pass("mkdir", dir); d.full.Load() {
		return syscall.ENOSPC
	}
	return d.OS.MkdirAll(dir)
}

func (f testFile) ReadAt(p []byte, at int64) (int, error) {
	f.disk.pass("read", f.name)
	return f.File.ReadAt(p, at)
}

func (d *testDisk) resume() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.held != nil {
		close(d.held)
		d.held = nil
	}
}

func (d *testDisk) SyncDir(string) error { return nil }

func (d *testDisk) OpenFile(name string, flag int) (vfs.File, error) {
	file, err := d.OS.OpenFile(name, flag)
	if err != nil {
		return nil, err
	}
	return testFile{file, d, name}, nil
}

type testFile struct {
	vfs.File
	disk *testDisk
	name string
}

func (f testFile) WriteAt(p []byte, at int64) (int, error) {
	if f.disk.pass("write", f.name); f.disk.full.Load() {
		return 0, syscall.ENOSPC
	}
	if f.disk.broken.Load() && strings.HasSuffix(f.name, ".log") {
		return 0, syscall.EIO
	}
	return f.File.WriteAt(p, at)
}

func (f testFile) Sync() error {
	if !strings.HasSuffix(f.name, ".log") {
		return nil
	}
	f.disk.syncs.Add(1)
	f.disk.pass("sync", f.name)
	if f.disk.broken.Load() {
		return syscall.EIO
	}
	return nil
}

var flushed = map[string]string{"flush.messages": "1"}

func TestOneFsyncServesAllWhoWaitOnEachReplica(t *testing.T) {
	for slow := range 2 {
		c := newCluster(t, 2, nil)
		c.create("t", 1, flushed, 0, 1)
		c.create("other", 1, flushed, 0, 1)
		leader, disk := c.nodes[0].partition("t", 0), c.nodes[slow].disk
		disk.hold("t-0")
		first := send(t, leader, "a")
		eventually(t, "an fsync starts", func() bool { return disk.syncs.Load() > 0 })
		var last partition.Receipt
		for range 50 {
			last = send(t, leader, "b")
		}
		produce(t, c.nodes[0].partition("other", 0), "not held up")
		wantUnsettled(t, leader, first)

		before := disk.syncs.Load()
		disk.resume()
		must(t, settle(leader, last))
		wantEqual(t, "further fsyncs", disk.syncs.Load()-before, 1)
		for _, n := range c.nodes {
			wantEqual(t, "synced", n.partition("t", 0).Offsets().Synced, 51)
		}
	}
}

func TestScenario12AFailedFsyncIsNeverAcknowledged(t *testing.T) {
	c := newCluster(t, 2, nil)
	c.create("t", 1, flushed, 0, 1)
	leader, disk := c.nodes[0].partition("t", 0), c.nodes[0].disk
	disk.hold("t-0")
	w := write("a", nil)
	w.AcksAll = false
	receipt, err := leader.Append(w)
	must(t, err)
	wantUnsettled(t, leader, receipt)
	disk.broken.Store(true)
	disk.resume()
	wantError(t, settle(leader, receipt), kerr.NotLeaderForPartition)
	c.awaitISR("t", 1)
}

func TestAFailedDiskTakesAllItsReplicasOffline(t *testing.T) {
	for broken := range int32(2) {
		c := newCluster(t, 2, nil)
		c.create("t", 1, nil, 0, 1)
		c.create("idle", 1, nil, 0, 1)
		c.nodes[broken].disk.broken.Store(true)
		if _, err := c.nodes[0].partition("t", 0).Append(write("a", nil)); broken == 0 {
			wantError(t, err, kerr.KafkaStorageError)
		}
		healthy := 1 - broken
		c.awaitISR("t", healthy)
		c.awaitISR("idle", healthy)
		produce(t, c.nodes[healthy].partition("t", 0), "b")

		req := ask("t", 0)
		wantEqual(t, "error", c.nodes[broken].connect().one(req).ErrorCode, kerr.KafkaStorageError.Code)
		req.Version = 5
		wantEqual(t, "error for an old client", c.nodes[broken].connect().one(req).ErrorCode, kerr.NotLeaderForPartition.Code)
	}
}

func TestALeaderWithAStalledDiskResigns(t *testing.T) {
	c := newCluster(t, 2, map[string]string{"replica.lag.time.max.ms": "1000", "replica.fetch.wait.max.ms": "500"})
	c.create("t", 1, flushed, 0, 1)
	c.nodes[0].disk.hold("t-0")
	leader := c.nodes[0].partition("t", 0)
	wantError(t, settle(leader, send(t, leader, "a")), kerr.NotLeaderForPartition)
	wantEqual(t, "leader", c.state("t").Leader, 1)
}

func TestALeaderThatLostItsLogStepsOutAndRefetches(t *testing.T) {
	c := newCluster(t, 2, nearFollowers)
	c.create("t", 1, nil, 0, 1)
	produce(t, c.nodes[0].partition("t", 0), "a", "b")
	c.nodes[0].stop()
	must(t, os.RemoveAll(filepath.Join(c.nodes[0].dir, "t-0")))
	c.nodes[0].start()
	eventually(t, "the other replica leads", func() bool { return c.state("t").Leader == 1 })
	c.awaitISR("t", 0, 1)
	for _, n := range c.nodes {
		n.holds("t", "a", "b")
	}

	must(t, c.nodes[0].store.RecordBrokerEpoch(c.nodes[0].broker.Epoch))
	c.nodes[0].stop()
	c.nodes[0].start()
	wantEqual(t, "the next stop counts as clean", c.nodes[0].store.Identity().CleanStop, true)
}

func TestAWriteThatARollHasSyncedIsAcknowledged(t *testing.T) {
	c := newCluster(t, 2, nil)
	c.create("t", 1, map[string]string{"flush.messages": "1", "segment.index.bytes": "24", "index.interval.bytes": "0"}, 0, 1)
	fill(t, c.nodes[0].partition("t", 0), 200)
}
