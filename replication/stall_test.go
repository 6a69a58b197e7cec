package replication

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

var impatient = map[string]string{"replica.lag.time.max.ms": "1000", "replica.fetch.wait.max.ms": "100"}

func (c *cluster) awaitLeader(topic string, id int32) {
	c.t.Helper()
	eventually(c.t, "the lead moves", func() bool { return c.state(topic).Leader == id })
}

func (n *node) awaitStuck() {
	eventually(n.cluster.t, "the disk stalls", func() bool { return n.disk.stuck.Load() > 0 })
}

func TestALeaderWhoseWriteHangsResigns(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, impatient)
	c.create("t", 1, nil, 0, 1)
	c.nodes[0].disk.stall("write", ".log")
	var writing sync.WaitGroup
	defer writing.Wait()
	defer c.nodes[0].disk.resume()
	writing.Go(func() { _, _ = c.nodes[0].partition("t", 0).Append(write("a", nil)) })
	c.awaitLeader("t", 1)

	resigned := c.nodes[0].partition("t", 0)
	eventually(t, "the old leader hears of it", func() bool {
		_, _, err := resigned.BeginVerification(1, 0, 0, time.Now())
		return err != nil
	})
	var refused atomic.Bool
	writing.Go(func() {
		_, err := resigned.Append(write("b", nil))
		refused.Store(errors.Is(err, kerr.NotLeaderForPartition))
	})
	eventually(t, "a retry is refused while the first write still hangs", refused.Load)
}

func TestALeaderWhoseReadsHangResignsInsteadOfShrinking(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, impatient)
	c.create("t", 1, nil, 0, 1)
	c.nodes[0].disk.stall("read", ".log")
	defer c.nodes[0].disk.resume()
	send(t, c.nodes[0].partition("t", 0), "a")
	c.awaitLeader("t", 1)
}

func TestAFollowerElectedWhileItsWriteHangsResigns(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, impatient)
	c.create("t", 1, nil, 0, 1)
	c.nodes[1].disk.stall("write", ".log")
	send(t, c.nodes[0].partition("t", 0), "a")
	c.nodes[1].awaitStuck()
	c.elect("t", 1, 0)
	c.awaitLeader("t", 0)
}

func TestAStalledDiskHoldsUpNoImage(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, nil)
	c.create("t", 1, nil, 0, 1)
	c.create("doomed", 1, nil, 0, 1)
	c.nodes[1].disk.stall("write", "/doomed-0/")
	send(t, c.nodes[0].partition("doomed", 0), "a")
	c.nodes[1].awaitStuck()
	c.delete("doomed")
	c.create("doomed", 1, nil, 0, 1)
	c.elect("t", 1, 0)
	produce(t, c.nodes[1].partition("t", 0), "a")

	c.nodes[1].disk.resume()
	must(t, c.nodes[1].manager.Load().AwaitLogs(t.Context(), "doomed"))
	produce(t, c.nodes[0].partition("doomed", 0), "b")
	eventually(t, "the new log has only its own record", func() bool { return c.nodes[1].partition("doomed", 0).Offsets().End == 1 })
}

func TestAFollowersStalledDiskHoldsUpNoOther(t *testing.T) {
	c := newCluster(t, 2, nil)
	follower := c.nodes[1]
	follower.stop()
	follower.moreDirs = []string{t.TempDir()}
	follower.start()
	c.create("t", 1, nil, 0, 1)
	c.create("other", 1, nil, 0, 1)
	follower.disk.stall("write", "/t-0/")
	send(t, c.nodes[0].partition("t", 0), "a")
	follower.awaitStuck()
	produce(t, c.nodes[0].partition("other", 0), "a")
}

func TestAFailoverDoesNotWaitForNewLogs(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, nil)
	c.create("t", 1, nil, 0, 1)
	n := c.nodes[1]
	n.disk.stall("mkdir", "/big-")
	c.create("big", 50, nil, 1)
	c.elect("t", 1, 0)
	produce(t, n.partition("t", 0), "a")
	c.create("small", 1, nil, 1)
	must(t, n.manager.Load().AwaitLogs(t.Context(), "small"))
	produce(t, n.partition("small", 0), "a")

	_, err := n.manager.Load().Partition("big", 49)
	wantError(t, err, kerr.NotLeaderForPartition)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	wantError(t, n.manager.Load().AwaitLogs(ended, "big"), kerr.RequestTimedOut)
	n.disk.resume()
	must(t, n.manager.Load().AwaitLogs(t.Context(), "big"))
	wantEqual(t, "the open logs", len(slices.Collect(n.manager.Load().replicas.All)), 52)
}

func TestAWriteToANewPartitionHasItsLogMadeFirst(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, nil)
	n := c.nodes[0]
	n.disk.stall("mkdir", "/big-")
	c.create("big", 50, nil, 0)
	n.disk.spare("/big-49")
	eventually(t, "the last log is made while the first ones hang", func() bool {
		_, err := n.manager.Load().Partition("big", 49)
		return err == nil
	})
	produce(t, n.partition("big", 49), "a")
}

// spare lets new operations on some paths pass a stall.
func (d *testDisk) spare(part string) { d.spared.Store(&part) }

func TestATopicThatIsRecreatedWhileItsLogIsMadeGetsALogOfItsOwn(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, nil)
	n := c.nodes[0]
	n.disk.stall("mkdir", "/t-0")
	c.create("t", 1, nil, 0)
	c.delete("t")
	id := c.create("t", 1, nil, 0)
	n.disk.resume()
	must(t, n.manager.Load().AwaitLogs(t.Context(), "t"))
	produce(t, n.partition("t", 0), "a")
	wantEqual(t, "the log's topic id", n.store.Stored()[0].TopicID, id)
}
