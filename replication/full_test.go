package replication

import (
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestScenario12AFullDiskRefusesWritesAndRecovers(t *testing.T) {
	t.Parallel()
	for name, flag := range map[string]func(*cluster) *atomic.Bool{
		"a leader below the reserve":   func(c *cluster) *atomic.Bool { return &c.nodes[0].disk.low },
		"a leader with no space":       func(c *cluster) *atomic.Bool { return &c.nodes[0].disk.full },
		"a follower below the reserve": func(c *cluster) *atomic.Bool { return &c.nodes[1].disk.low },
		"a follower with no space":     func(c *cluster) *atomic.Bool { return &c.nodes[1].disk.full },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 2, map[string]string{"replica.fetch.wait.max.ms": "10", "log.retention.check.interval.ms": "5"})
			c.create("t", 1, map[string]string{"segment.index.bytes": "48", "index.interval.bytes": "0", "flush.messages": "1"}, 0, 1)
			c.create("doomed", 1, nil, 0, 1)
			leader, follower := c.nodes[0].partition("t", 0), c.nodes[1].partition("t", 0)
			fill(t, leader, 12)
			flag(c).Store(true)
			eventually(t, "a replica refuses writes", func() bool {
				behind := leader.Offsets().End - follower.Offsets().End
				_, err := leader.Append(write("x", nil))
				if err != nil {
					wantError(t, err, kerr.KafkaStorageError)
				}
				return err != nil || behind > 100
			})

			wantEqual(t, "a read", valuesOf(t, c.nodes[0].connect().one(ask("t", 0)).RecordBatches)[0], "value 0")
			_, err := leader.DeleteRecords(10)
			must(t, err)
			c.delete("doomed")
			for _, n := range c.nodes {
				eventually(t, "the first segment goes", func() bool { return len(n.files("00000000000000000000.log")) == 0 })
				eventually(t, "the topic goes", func() bool { return len(n.files("../doomed-0")) == 0 })
			}

			c.create("new", 1, nil, 0, 1)
			flag(c).Store(false)
			produce(t, leader, "again")
			eventually(t, "the new topic has its log", func() bool {
				_, err := c.nodes[0].manager.Load().Partition("new", 0)
				return err == nil
			})
			produce(t, c.nodes[0].partition("new", 0), "a")
			wantEqual(t, "changes of state", c.state("t").PartitionEpoch+c.state("new").PartitionEpoch, 0)
		})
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
