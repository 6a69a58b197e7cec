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

func TestHandoverMovesLeadershipBeforeTheBrokerLeaves(t *testing.T) {
	c := newCluster(t, 2)
	c.create("sole", nil, []int32{1})
	c.create("t", minTwo, []int32{1, 2})
	n := c.node(1)
	c.eventually("the handover finishes", func() bool { return n.Handover(c.ctx) == nil })
	image := n.Image()
	if got := describe(image.Partition("t", 0)) + ", " + describe(image.Partition("sole", 0)); got != "leader=2 isr=[2] elr=[1], leader=1 isr=[1]" {
		t.Errorf("after the handover: %s", got)
	}
	disk := c.stop(1)
	c.await(c.node(2), "sole", "leader=-1 isr=[] elr=[1]")
	c.start(1, disk)
	c.await(c.node(2), "sole", "leader=1 isr=[1]")
	c.await(c.node(2), "t", "leader=2 isr=[2] elr=[1]")
}

func TestBestLogLeadsAfterAllHaveCrashed(t *testing.T) {
	c := newCluster(t, 2)
	c.create("t", minTwo, []int32{1, 2})
	disks := c.kill(1, 2)
	// Until broker 2 is back, the oldest registration is its dead one.
	first, err := c.open(1)
	must(t, err)
	joined := make(chan error)
	go func() { joined <- c.join(first, disks[0]) }()
	n := c.start(2, disks[1])
	must(t, <-joined)
	c.await(n, "t", "leader=-1 isr=[]")
	c.sync()
	for id, n := range c.nodes {
		report := n.proposal(metadata.ProposeReport, "t", 0)
		report.EndOffset = int64(id)
		if !c.propose(report).Accepted {
			t.Fatalf("the report of broker %d was refused", id)
		}
	}
	c.await(n, "t", "leader=2 isr=[2]")
}

func TestOfflineReplicaReturnsAfterACleanRestart(t *testing.T) {
	c := newCluster(t, 2)
	c.create("t", nil, []int32{2, 1})
	if outcome := c.propose(c.node(2).proposal(metadata.ProposeOffline, "t", 0)); describe(outcome.State) != "leader=1 isr=[1]" {
		t.Fatalf("got %s", describe(outcome.State))
	}
	if offline := c.start(2, c.stop(2)).Image().Partition("t", 0).Offline; len(offline) > 0 {
		t.Errorf("replicas %v are still offline", offline)
	}
}

func TestPreferredLeadersReturnByThemselves(t *testing.T) {
	c := newCluster(t, 2, "leader.imbalance.check.interval.seconds=1")
	c.create("t", nil, []int32{1, 2})
	c.propose(c.node(1).proposal(metadata.ProposeResign, "t", 0))
	c.sync()
	c.propose(c.node(2).proposal(metadata.ProposeISR, "t", 0, 2, 1))
	c.await(c.node(2), "t", "leader=1 isr=[2 1]")
}

func TestDeposedControllerCannotWrite(t *testing.T) {
	c := newCluster(t, 3)
	c.create("t", nil, []int32{2, 3})
	old, n := c.node(1), c.node(2)
	paused, resume := old.link.pause(c)
	lost := c.node(3)
	lost.link.dead.Store(true)
	c.expire(3)
	<-paused // with the write that takes broker 3 out of the ISR
	lost.link.dead.Store(false)
	c.eventually("broker 3 is back", func() bool { return lost.epoch.Load() > n.Latest().Topic("t").Revision })
	c.expire(1)
	resume()
	c.eventually("broker 1 is back", func() bool { return old.epoch.Load() > lost.epoch.Load() })
	// Its writer takes requests only once the late write has been answered.
	if got := describe(c.propose(old.proposal(metadata.ProposeISR, "t", 0)).State); got != "leader=2 isr=[2 3]" {
		t.Errorf("got %s", got)
	}
}

func TestLateExpansionDoesNotAdmitARestartedBroker(t *testing.T) {
	c := newCluster(t, 3)
	c.create("t", nil, []int32{2, 3})
	leader := c.node(2)
	c.propose(leader.proposal(metadata.ProposeISR, "t", 0, 2))
	paused, resume := leader.link.pause(c)
	outcomes := make(chan metadata.Outcome, 1)
	leader.Propose(leader.proposal(metadata.ProposeISR, "t", 0, 2, 3), func(o metadata.Outcome) { outcomes <- o })
	<-paused
	c.stop(3)
	c.start(3, disk{id: "empty"})
	resume()
	if outcome := <-outcomes; outcome.Accepted || describe(outcome.State) != "leader=2 isr=[2]" {
		t.Errorf("got %v, %s", outcome.Accepted, describe(outcome.State))
	}
}

func TestWritesWhoseRepliesAreLostApplyOnce(t *testing.T) {
	c := newCluster(t, 2)
	n := c.node(2)
	n.link.lostReplies.Store(1)
	c.create("t", nil, []int32{2, 1})
	n.link.lostReplies.Store(1)
	if outcome := c.propose(n.proposal(metadata.ProposeISR, "t", 0, 2)); !outcome.Accepted || outcome.State.PartitionEpoch != 1 {
		t.Errorf("got %v, %+v", outcome.Accepted, outcome.State)
	}
	n.link.lostReplies.Store(1)
	must(t, n.CreatePartitions(c.ctx, []metadata.NewPartitions{{Topic: "t", Count: 2}}, false)[0])
	late := n.proposal(metadata.ProposeISR, "t", 0, 2, 1)
	n.link.lostReplies.Store(1)
	must(t, n.DeleteTopics(c.ctx, []metadata.TopicRef{{Name: "t"}})[0].Err)

	c.create("t", nil, []int32{2, 1})
	if outcome := c.propose(late); outcome.Accepted || outcome.State != nil {
		t.Errorf("a proposal for the deleted topic got %+v", outcome)
	}
	if keys := c.keys("/brokers/topics/"); len(keys) != 1 {
		t.Errorf("keys are %v", keys)
	}
}
