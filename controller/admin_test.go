package controller

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
)

// onAll runs work on every node at once.
func (c *cluster) onAll(work func(n *node)) {
	var wg sync.WaitGroup
	for _, n := range c.nodes {
		wg.Go(func() { work(n) })
	}
	wg.Wait()
}

func TestCollidingCreationsHaveOneWinner(t *testing.T) {
	c := newCluster(t, 3)
	names := []string{"a.b", "a_b", "a.b"}
	errs := make([]error, 3)
	c.onAll(func(n *node) {
		errs[n.id-1] = n.CreateTopics(c.ctx, []metadata.NewTopic{{Name: names[n.id-1], Partitions: 1, ReplicationFactor: 3}}, false)[0].Err
	})
	if winners := slices.DeleteFunc(errs, func(err error) bool { return err != nil }); len(winners) != 1 || len(c.keys("/brokers/topics/")) != 1 {
		t.Errorf("%d winners made %v", len(winners), c.keys("/brokers/topics/"))
	}
}

func TestLookupNeverMissesATopicThatExists(t *testing.T) {
	c := newCluster(t, 2)
	n := c.node(2)
	n.applying.Lock()
	must(t, c.node(1).EnsureTopics(c.ctx, []string{"t"})[0])
	_, err := n.Lookup(c.ctx, []string{"t"})
	wantCode(t, err, kerr.RequestTimedOut)
	n.applying.Unlock()
	c.eventually("a lookup is answered", func() bool {
		image, err := n.LookupIDs(c.ctx, []metadata.TopicID{c.node(1).Image().Topic("t").ID})
		if err == nil && image.Topic("t") == nil {
			t.Error("the topic is missing")
		}
		return err == nil
	})
}

func TestManyTopicsFitEtcdsLimits(t *testing.T) {
	c := newCluster(t, 1)
	n := c.node(1)
	var specs []metadata.NewTopic
	var refs []metadata.TopicRef
	for i := range 300 {
		name := fmt.Sprint("t", i)
		specs = append(specs, metadata.NewTopic{Name: name, Partitions: 1, ReplicationFactor: 1})
		refs = append(refs, metadata.TopicRef{Name: name})
	}
	long := strings.Repeat("0", 32_000)
	for i := range 30 {
		specs[i].Configs = map[string]string{"retention.ms": long, "retention.bytes": long}
	}
	for _, results := range [][]metadata.TopicResult{n.CreateTopics(c.ctx, specs, false), n.DeleteTopics(c.ctx, refs)} {
		for i, result := range results {
			if result.Err != nil {
				t.Fatalf("topic %d: %.200v", i, result.Err)
			}
		}
	}
}

func TestOversizedSettingsAreRefused(t *testing.T) {
	c := newCluster(t, 1)
	wantCode(t, c.node(1).AlterConfigs(c.ctx, metadata.ConfigResource{Kind: metadata.ConfigCluster}, func(map[string]string) (map[string]string, error) {
		return map[string]string{"x": strings.Repeat("0", 1<<20)}, nil
	}), kerr.PolicyViolation)
}

func TestInternalTopicsStartNarrowUnlessAFactorIsSet(t *testing.T) {
	c := newCluster(t, 1, "offsets.topic.num.partitions=2", "transaction.state.log.replication.factor=3")
	errs := c.node(1).EnsureTopics(c.ctx, []string{metadata.OffsetsTopic, metadata.TransactionsTopic})
	must(t, errs[0])
	wantCode(t, errs[1], kerr.InvalidReplicationFactor)
	wantCode(t, c.node(1).CreatePartitions(c.ctx, []metadata.NewPartitions{{Topic: metadata.OffsetsTopic, Count: 3}}, false)[0], kerr.InvalidRequest)
	n := c.start(2, disk{id: "d"})
	c.eventually("the topic widens", func() bool { return slices.Equal(n.Image().Partition(metadata.OffsetsTopic, 1).Adding, []int32{2}) })
}

func TestConcurrentConfigEditsAreAllKept(t *testing.T) {
	c := newCluster(t, 3)
	c.create("t", nil, []int32{1})
	for _, resource := range []metadata.ConfigResource{
		{Kind: metadata.ConfigTopic, Name: "t"}, {Kind: metadata.ConfigCluster}, {Kind: metadata.ConfigBroker, Name: "1"}, {Kind: metadata.ConfigGroup, Name: "a/\xff"},
	} {
		c.onAll(func(n *node) {
			key := strconv.Itoa(int(n.id))
			err := n.AlterConfigs(c.ctx, resource, func(current map[string]string) (map[string]string, error) {
				current[key] = "set"
				return current, nil
			})
			if err != nil || n.Image().Configs(resource).Values[key] != "set" {
				t.Errorf("broker %d does not show its edit of %v: %v", n.id, resource, err)
			}
		})
		c.sync()
		if values := c.node(1).Latest().Configs(resource).Values; len(values) != 3 {
			t.Errorf("%v has %v", resource, values)
		}
	}
}

func TestLoweringTheClustersMinimumClearsTheELR(t *testing.T) {
	c := newCluster(t, 2, "min.insync.replicas=2")
	c.create("t", nil, []int32{1, 2})
	c.stop(2)
	n := c.node(1)
	c.await(n, "t", "leader=1 isr=[1] elr=[2]")
	must(t, n.AlterConfigs(c.ctx, metadata.ConfigResource{Kind: metadata.ConfigCluster}, func(map[string]string) (map[string]string, error) {
		return map[string]string{"min.insync.replicas": "1"}, nil
	}))
	c.await(n, "t", "leader=1 isr=[1]")
}

func TestProducerIDsAreNeverReused(t *testing.T) {
	c := newCluster(t, 2)
	seen := map[int64]bool{}
	take := func(n *node, count int) {
		for range count {
			id, err := n.NextProducerID(c.ctx)
			if err != nil || seen[id] {
				t.Fatalf("got id %d, %v", id, err)
			}
			seen[id] = true
		}
	}
	take(c.node(1), 1)
	take(c.node(2), producerIDBlock+1)
	take(c.node(1), producerIDBlock)
	take(c.start(2, c.stop(2)), 1)
}

func TestRequestsFailRetriablyWithoutEtcd(t *testing.T) {
	c := newCluster(t, 1)
	c.create("t", nil, []int32{1})
	n := c.node(1)
	n.link.dead.Store(true)
	if _, err := n.Lookup(c.ctx, []string{"t"}); err != nil {
		t.Errorf("a known topic needs etcd: %v", err)
	}
	ctx, cancel := context.WithTimeout(c.ctx, 50*time.Millisecond)
	defer cancel()
	partition := metadata.TopicPartition{Topic: "t"}
	_, idErr := n.NextProducerID(ctx)
	for _, err := range []error{
		idErr,
		n.EnsureTopics(ctx, []string{"new"})[0],
		n.DeleteTopics(ctx, []metadata.TopicRef{{Name: "t"}})[0].Err,
		n.CreatePartitions(ctx, []metadata.NewPartitions{{Topic: "t", Count: 2}}, false)[0],
		n.ElectLeaders(ctx, []metadata.TopicPartition{partition}, false)[0],
		n.AlterReassignments(ctx, []metadata.Reassignment{{TopicPartition: partition}})[0],
		n.AlterConfigs(ctx, metadata.ConfigResource{Kind: metadata.ConfigCluster}, nil),
		n.UnregisterBroker(ctx, 1),
	} {
		wantCode(t, err, kerr.RequestTimedOut)
	}
}
