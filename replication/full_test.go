package replication

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

var shortages = map[string]func(*node) *atomic.Bool{
	"below the floor": func(n *node) *atomic.Bool { return &n.disk.low },
	"with no space":   func(n *node) *atomic.Bool { return &n.disk.full },
}

// startFilled returns two nodes with a topic of several segments, and one to delete.
func startFilled(t *testing.T) *cluster {
	c := newCluster(t, 2, map[string]string{"replica.fetch.wait.max.ms": "10", "log.retention.check.interval.ms": "5", "min.insync.replicas": "1"})
	c.create("t", 1, map[string]string{"segment.index.bytes": "48", "index.interval.bytes": "0", "flush.messages": "1"}, 0, 1)
	c.create("doomed", 1, nil, 0, 1)
	fill(t, c.nodes[0].partition("t", 0), 12)
	return c
}

func (c *cluster) wantDeletionsToWork(leader *node) {
	wantEqual(c.t, "a read", valuesOf(c.t, leader.connect().one(ask("t", 0)).RecordBatches)[0], "value 0")
	_, err := leader.partition("t", 0).DeleteRecords(10)
	must(c.t, err)
	c.delete("doomed")
	for _, n := range c.nodes {
		eventually(c.t, "the first segment goes", func() bool { return len(n.files("00000000000000000000.log")) == 0 })
		eventually(c.t, "the topic goes", func() bool { return len(n.files("../doomed-0")) == 0 })
	}
}

func (c *cluster) awaitLeading(topic string) (leader *node) {
	eventually(c.t, "the leader takes a record", func() bool {
		leader = c.nodes[c.state(topic).Leader]
		p, err := leader.manager.Load().Partition(topic, 0)
		if err == nil {
			_, err = p.Append(write("x", nil))
		}
		return err == nil
	})
	return leader
}

func TestScenario12FullDisksRefuseWritesAndRecover(t *testing.T) {
	t.Parallel()
	for name, flag := range shortages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startFilled(t)
			for _, n := range c.nodes {
				flag(n).Store(true)
			}
			var leader *node
			eventually(t, "both replicas are full, and the leader refuses writes", func() bool {
				state := c.state("t")
				leader = c.nodes[state.Leader]
				_, err := leader.partition("t", 0).Append(write("x", nil))
				return len(state.Full) == 2 && errors.Is(err, kerr.KafkaStorageError)
			})
			c.wantDeletionsToWork(leader)

			c.create("new", 1, nil, 0, 1)
			for _, n := range c.nodes {
				flag(n).Store(false)
			}
			for _, topic := range []string{"t", "new"} {
				eventually(t, "all is as before", func() bool { state := c.state(topic); return len(state.Full) == 0 && len(state.ISR) == 2 })
				c.awaitLeading(topic)
			}
		})
	}
}

func TestAFullReplicaStepsOutAndComesBack(t *testing.T) {
	t.Parallel()
	for name, flag := range shortages {
		for id, role := range []string{"a leader ", "a follower "} {
			t.Run(role+name, func(t *testing.T) {
				t.Parallel()
				c := startFilled(t)
				full, other := c.nodes[id], c.nodes[1-id]
				flag(full).Store(true)
				_, _ = c.nodes[0].partition("t", 0).Append(write("x", nil)) // Only a write shows a lack of space that the volume hides.
				c.awaitISR("t", other.id)
				produce(t, c.awaitLeading("t").partition("t", 0), "without the full one")
				c.wantDeletionsToWork(other)

				c.create("new", 1, nil, full.id, other.id)
				c.awaitLeader("new", other.id)
				produce(t, c.awaitLeading("new").partition("new", 0), "a")
				flag(full).Store(false)
				c.awaitISR("t", 0, 1)
				eventually(t, "the new replica is in sync", func() bool { return len(c.state("new").ISR) == 2 })
			})
		}
	}
}

func TestAFollowerThatHasNoSpaceToTruncateRecovers(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 2, map[string]string{"replica.fetch.wait.max.ms": "10"})
	c.create("t", 1, flushed, 0, 1)
	old := c.nodes[0].partition("t", 0)
	produce(t, old, "a")
	c.nodes[1].cut.Store(true)
	send(t, old, "lost")
	eventually(t, "the tail is synced", func() bool { return old.Offsets().Synced == 2 })
	c.nodes[0].disk.full.Store(true)
	c.elect("t", 1, 0)
	c.nodes[1].cut.Store(false)
	c.awaitISR("t", 1)
	produce(t, c.nodes[1].partition("t", 0), "b")
	c.nodes[0].disk.full.Store(false)
	c.awaitISR("t", 0, 1)
	c.nodes[0].holds("t", "a", "b")
}
