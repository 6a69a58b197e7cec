package controller

import (
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"sazava/controller/keys"
	"sazava/internal/metadata"
)

func TestLostLeaseIsNotAnUncleanStop(t *testing.T) {
	c := newCluster(t, 2)
	c.create("sole", nil, []int32{2})
	c.create("t", minTwo, []int32{1, 2})
	n := c.node(2)
	n.link.dead.Store(true)
	c.expire(2)
	c.await(c.node(1), "sole", "leader=-1 isr=[] elr=[2]")
	n.link.dead.Store(false)
	c.await(n, "sole", "leader=2 isr=[2]")
	c.await(n, "t", "leader=1 isr=[1] elr=[2]")
}

func TestSilentBrokerLosesItsLease(t *testing.T) {
	c := newCluster(t, 1)
	c.settings = append(c.settings, "broker.session.timeout.ms=1000", "broker.heartbeat.interval.ms=100")
	c.start(2, disk{id: "d"}).link.dead.Store(true)
	must(t, c.node(1).store.Sync(c.ctx))
	c.eventually("the lease ends", func() bool { return c.node(1).Latest().Broker(2) == nil })
}

func TestVoterWhoseMemberIsStuckGivesUpItsSession(t *testing.T) {
	c := newCluster(t, 1)
	c.settings = append(c.settings, "broker.session.timeout.ms=1000", "broker.heartbeat.interval.ms=100", "replica.lag.time.max.ms=1000",
		"process.roles=broker,controller", "controller.quorum.voters=1@a:9093,2@b:9093,3@c:9093", "listeners=PLAINTEXT://b:9092,CONTROLLER://b:9093")
	n := c.start(2, disk{id: "d"})
	epoch := n.epoch.Load()
	n.link.stuck.Store(true)
	c.eventually("the session ends", func() bool { return n.Latest().Broker(2) == nil || n.Latest().Broker(2).Epoch != epoch })
	renewals := n.link.renewals.Load()
	n.link.stuck.Store(false)
	c.eventually("renewals resume", func() bool { return n.link.renewals.Load() > renewals })
}

func TestLeaseIsRenewedAndSuspicionsAreAnsweredWhileApplyIsStalled(t *testing.T) {
	c := newCluster(t, 1, "broker.heartbeat.interval.ms=10")
	n := c.node(1)
	n.applying.Lock()
	defer n.applying.Unlock()
	epoch := n.epoch.Load()
	for range 2 {
		_, err := c.etcd.Put(c.ctx, "/sazava"+keys.SuspicionKey(epoch), keys.Suspicion(1, 2))
		must(t, err)
		c.eventually("the suspicion is answered", func() bool { return len(c.keys("/brokers/suspicions/")) == 0 })
	}
	renewals := n.link.renewals.Load()
	c.eventually("the lease is renewed", func() bool { return n.link.renewals.Load() > renewals })
}

func TestDuplicateNodeIDIsRefused(t *testing.T) {
	c := newCluster(t, 1)
	epoch := c.node(1).epoch.Load()
	twin, err := c.open(1)
	must(t, err)
	wantMention(t, c.join(twin, disk{id: "other"}), `node.id 1 is in use by a running broker, at "disk-1:9092"`)
	twin.Close()
	c.sync()
	if b := c.node(1).Latest().Broker(1); b == nil || b.Epoch != epoch {
		t.Errorf("the running broker is now %+v", b)
	}
}

func TestWipedNodeGetsInOnceItsOldLeaseEnds(t *testing.T) {
	c := newCluster(t, 1)
	lease := clientv3.LeaseID(c.node(1).Latest().Broker(1).Lease)
	c.kill(1)
	n, err := c.open(1)
	must(t, err)
	joined := make(chan error)
	go func() { joined <- c.join(n, disk{id: "empty"}) }()
	c.eventually("it asks whether the old process runs", func() bool { return len(c.keys("/brokers/suspicions/")) == 1 })
	_, err = c.etcd.Revoke(c.ctx, lease)
	must(t, err)
	must(t, <-joined)
}

func TestBrokerWhoseIDWasTakenFails(t *testing.T) {
	c := newCluster(t, 1)
	old := c.node(1)
	old.link.dead.Store(true)
	c.expire(1)
	c.start(1, disk{id: "other"})
	old.link.dead.Store(false)
	wantMention(t, c.failure(old), "another process has registered as node 1")
}

func TestCleanMarkerCountsOnlyInTheDirectoryThatLastRan(t *testing.T) {
	c := newCluster(t, 2)
	c.create("t", minTwo, []int32{1, 2})
	backup := c.stop(2)
	c.await(c.node(1), "t", "leader=1 isr=[1] elr=[2]")
	if got := describe(c.start(2, backup).Image().Partition("t", 0)); got != "leader=1 isr=[1] elr=[2]" {
		t.Errorf("after a clean restart: %s", got)
	}
	c.stop(2)
	if got := describe(c.start(2, backup).Image().Partition("t", 0)); got != "leader=1 isr=[1]" {
		t.Errorf("after a restart from an older copy: %s", got)
	}
}

func TestForeignDirectoriesAreRefused(t *testing.T) {
	c := newCluster(t, 1)
	n := c.node(1)
	image := n.Image()
	must(t, n.CheckDirectory("", "", 0, 0))
	must(t, n.CheckDirectory(image.StoreID, image.ClusterID, n.epoch.Load(), 0))
	wantMention(t, n.CheckDirectory(image.StoreID, "other", 0, 0), `belongs to cluster "other"`)
	wantMention(t, n.CheckDirectory("other", image.ClusterID, 0, 0), "emptied or replaced")
	wantMention(t, n.CheckDirectory(image.StoreID, image.ClusterID, 1<<40, 0), "sazava metadata restore")
}

func TestEmptiedStoreStopsTheBrokerBeforeAnyTopicLooksDeleted(t *testing.T) {
	c := newCluster(t, 1)
	c.create("t", nil, []int32{1})
	_, err := c.etcd.Delete(c.ctx, "/", clientv3.WithPrefix())
	must(t, err)
	wantMention(t, c.failure(c.node(1)), "emptied")
	if c.node(1).Latest().Topic("t") == nil {
		t.Error("the topic is gone from the image")
	}
}

func TestSilentWatchIsReplacedAndReloadsAfterCompaction(t *testing.T) {
	c := newCluster(t, 2)
	for _, name := range []string{"kept", "deleted", "recreated"} {
		c.create(name, nil, []int32{1})
	}
	writer, n := c.node(1), c.node(2)
	kept := n.Image().Topic("kept")
	n.link.deaf.Store(true)
	for _, result := range writer.DeleteTopics(c.ctx, []metadata.TopicRef{{Name: "deleted"}, {Name: "recreated"}}) {
		must(t, result.Err)
	}
	must(t, writer.EnsureTopics(c.ctx, []string{"recreated"})[0])
	// The revision of another prefix is one that no event ever announces.
	response, err := c.etcd.Put(c.ctx, "/other", "x")
	must(t, err)
	_, err = c.etcd.Compact(c.ctx, response.Header.Revision)
	must(t, err)
	n.link.deaf.Store(false)

	c.eventually("the image is reloaded", func() bool { return n.Image().Topic("deleted") == nil })
	if image := n.Image(); image.Topic("kept") != kept || image.Topic("recreated").ID != writer.Image().Topic("recreated").ID {
		t.Error("the reloaded image is wrong")
	}
	c.sync()
}
