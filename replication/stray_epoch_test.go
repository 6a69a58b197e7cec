package replication

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sazava/internal/metadata"
)

func TestAFlippedEpochInTheLastBatchMisleadsNobodyAfterACrash(t *testing.T) {
	t.Parallel()
	// The flip makes the epoch 64: one that the cluster has not reached, or one that it has.
	for _, current := range []int32{1, 64} {
		t.Run(fmt.Sprint("in epoch ", current), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 2, map[string]string{"replica.fetch.wait.max.ms": "10"})
			c.create("t", 1, nil, 0, 1)
			leader, victim := c.nodes[0].partition("t", 0), c.nodes[1]
			values := fill(t, leader, 3)
			victim.stop()
			c.edit("t", 0, func(p *metadata.Partition) { p.ISR = []int32{0} })
			produce(t, leader, "missed")
			c.edit("t", 0, func(p *metadata.Partition) { p.LeaderEpoch = current })

			must(t, os.Remove(filepath.Join(victim.dir, "clean-shutdown")))
			victim.flip(2, inEpoch)
			victim.start()
			victim.holdsSound(append(values, "missed"))
			c.awaitISR("t", 0, 1)
			wantEqual(t, "leader", c.state("t").Leader, 0)
		})
	}
}
