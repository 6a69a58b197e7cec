package replication

import (
	"slices"
	"sync"
	"testing"
	"time"
)

func TestALoneReplicaWhoseWriteHangsIsNamed(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, nil)
	c.create("t", 1, nil, 0)
	n, before := c.nodes[0], time.Now()
	n.disk.stall("write", ".log")
	var writing sync.WaitGroup
	writing.Go(func() { _, _ = n.partition("t", 0).Append(write("a", nil)) })
	n.awaitStuck()
	later := time.Now().Add(time.Hour)
	young, old := n.manager.Load().Stalled(before), n.manager.Load().Stalled(later)
	n.disk.resume()
	writing.Wait()
	if over := n.manager.Load().Stalled(later); len(young)+len(over) > 0 || !slices.Equal(old, []string{"t-0"}) {
		t.Errorf("stalled at once: %v, later: %v, and once over: %v", young, old, over)
	}
}
