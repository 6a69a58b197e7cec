package replication

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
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

func TestAKeeperThatLagsDeletesNoLogOfARecreatedTopic(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, nil)
	n, name := c.nodes[0], metadata.TopicPartition{Topic: "t"}
	m := n.manager.Load()
	c.create("t", 1, nil, 0)
	n.disk.stall("mkdir", "/slow-0")
	c.create("slow", 1, nil, 0)
	c.delete("t")
	c.create("t", 1, nil, 0)
	m.open(name) // an order from before the deletion, which the keeper gets to only now
	n.disk.resume()
	eventually(t, "the keeper has caught up", func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return m.keeper.caughtUp == nil
	})
	produce(t, n.partition("t", 0), "a")
}
