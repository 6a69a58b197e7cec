package controller

import (
	"slices"
	"testing"

	"sazava/internal/metadata"
)

var minTwo = map[string]string{"min.insync.replicas": "2"}

func TestKilledControllerIsReplacedLongBeforeItsLeaseEnds(t *testing.T) {
	c := newCluster(t, 3)
	c.create("t", minTwo, slices.Repeat([][]int32{{1, 2, 3}, {2, 3, 1}}, 200)...)
	disks := c.kill(1)
	n := c.node(3)
	c.eventually("all partitions have failed over", func() bool {
		return !slices.ContainsFunc(n.Image().Topic("t").Partitions, func(p *metadata.Partition) bool {
			return describe(p) != "leader=2 isr=[2 3]"
		})
	})
	if id := n.Image().ControllerID(); id != 2 {
		t.Errorf("controller is %d", id)
	}

	c.start(1, disks[0])
	c.sync()
	if outcome := c.propose(c.node(2).proposal(metadata.ProposeISR, "t", 0, 2, 3, 1)); !outcome.Accepted {
		t.Fatalf("broker 1 was not let back in: %s", describe(outcome.State))
	}
	must(t, n.ElectLeaders(c.ctx, []metadata.TopicPartition{{Topic: "t"}}, false)[0])
	if got := describe(n.Image().Partition("t", 0)); got != "leader=1 isr=[2 3 1]" {
		t.Errorf("after the preferred election: %s", got)
	}
}

func TestLoneBrokerLeadsAsSoonAsItHasJoined(t *testing.T) {
	c := newCluster(t, 1)
	c.create("t", nil, slices.Repeat([][]int32{{1}}, 300)...)
	wantEpoch := func(n *node, epoch int32) {
		t.Helper()
		for i, p := range n.Image().Topic("t").Partitions {
			if p.Leader != 1 || p.LeaderEpoch != epoch || p.PartitionEpoch != epoch {
				t.Fatalf("partition %d is %+v, want epochs of %d", i, p, epoch)
			}
		}
	}
	wantEpoch(c.start(1, c.stop(1)), 0)
	wantEpoch(c.start(1, c.kill(1)[0]), 1)
	wantEpoch(c.start(1, c.kill(1)[0]), 2)
	wantEpoch(c.start(1, c.stop(1)), 2)
}
