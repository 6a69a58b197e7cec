package controller

import (
	"fmt"
	"testing"

	"sazava/internal/metadata"
)

func (c *cluster) defaultFactor(name string) int {
	c.t.Helper()
	spec := metadata.NewTopic{Name: name, Partitions: metadata.Default, ReplicationFactor: metadata.Default}
	result := c.node(1).CreateTopics(c.ctx, []metadata.NewTopic{spec}, false)[0]
	must(c.t, result.Err)
	return len(result.Topic.Assignment[0])
}

func TestUnsetFactorIsTheNumberOfBrokersUpToThree(t *testing.T) {
	c := newCluster(t, 0)
	for i, want := range []int{1, 2, 3, 3} {
		c.start(int32(i+1), disk{id: fmt.Sprint("disk-", i)})
		if got := c.defaultFactor(fmt.Sprint("t", i)); got != want {
			t.Errorf("%d brokers give %d replicas, want %d", i+1, got, want)
		}
	}
	c.stop(3)
	c.stop(4)
	if got := c.defaultFactor("during-a-restart"); got != 3 {
		t.Errorf("with brokers down a topic gets %d replicas, want 3", got)
	}
}

func TestFactorThatIsSetIsObeyed(t *testing.T) {
	if got := newCluster(t, 3, "default.replication.factor=1").defaultFactor("t"); got != 1 {
		t.Errorf("got %d replicas, want 1", got)
	}
}
