package replication

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
)

func TestLogsGoWithTheirTopicsAndAssignments(t *testing.T) {
	c := newCluster(t, 2, nil)
	stored := func(n *node, folder string) bool {
		_, err := os.Stat(filepath.Join(n.dir, folder))
		return err == nil
	}
	for _, name := range []string{"deleted", "recreated", "moved", "kept"} {
		c.create(name, 1, nil, 0, 1)
		produce(t, c.nodes[0].partition(name, 0), "old")
	}
	old := c.nodes[0].partition("deleted", 0)
	c.nodes[1].stop()
	waiting := send(t, old, "never")
	c.delete("deleted")
	wantError(t, settle(old, waiting), kerr.NotLeaderForPartition)
	c.create("recreated", 1, nil, 0, 1)
	c.edit("moved", 0, func(p *metadata.Partition) { p.Replicas, p.ISR = []int32{0}, []int32{0} })
	c.nodes[1].start()

	for _, n := range c.nodes {
		wantEqual(t, "a deleted topic's folder", stored(n, "deleted-0"), false)
		wantEqual(t, "a moved replica's folder", stored(n, "moved-0"), n.id == 0)
		wantEqual(t, "a recreated topic's end", n.partition("recreated", 0).Offsets().End, 0)
		wantEqual(t, "an untouched topic's end", n.partition("kept", 0).Offsets().End, 1)
	}
	_, err := c.nodes[1].manager.Load().Partition("deleted", 0)
	wantError(t, err, kerr.UnknownTopicOrPartition)
	_, err = c.nodes[1].manager.Load().Partition("moved", 0)
	wantError(t, err, kerr.NotLeaderForPartition)

	c.edit("kept", 0, func(p *metadata.Partition) { p.Replicas, p.ISR = []int32{0}, []int32{0} })
	wantEqual(t, "a removed replica's folder", stored(c.nodes[1], "kept-0"), false)
	c.edit("kept", 0, func(p *metadata.Partition) { p.Replicas = []int32{0, 1} })
	c.awaitISR("kept", 0, 1)
}

func TestACompactedLogThatWasMovedAwayAndBackStartsEmpty(t *testing.T) {
	c := newCluster(t, 2, nil)
	for _, policy := range []string{"compact", "delete"} {
		c.create(policy, 1, nil, 0, 1)
		produce(t, c.nodes[0].partition(policy, 0), "old")
		c.configure(policy, map[string]string{"cleanup.policy": policy})
	}
	c.nodes[1].stop()
	c.nodes[0].stop()
	for _, name := range []string{"compact", "delete"} {
		c.edit(name, 0, func(p *metadata.Partition) { p.ISR, p.Adding = []int32{0}, []int32{1} })
	}
	c.nodes[1].start()
	wantEqual(t, "the compacted log's end", c.nodes[1].partition("compact", 0).Offsets().End, 0)
	wantEqual(t, "the other log's end", c.nodes[1].partition("delete", 0).Offsets().End, 1)
}

func TestConfigChangesReachTheLogButNotWhatFollowersCopy(t *testing.T) {
	c := newCluster(t, 2, nil)
	c.create("t", 1, nil, 0, 1)
	leader, large := c.nodes[0].partition("t", 0), strings.Repeat("x", 500)
	c.nodes[1].cut.Store(true)
	receipt := send(t, leader, large)
	c.configure("t", map[string]string{"max.message.bytes": "200"})
	_, err := leader.Append(write(large, nil))
	wantError(t, err, kerr.MessageTooLarge)
	c.nodes[1].cut.Store(false)
	must(t, settle(leader, receipt))

	c.nodes[0].settings.Store(c.nodes[0].settings.Load().WithDynamic(map[string]string{"message.max.bytes": "300"}, nil))
	c.configure("t", nil)
	_, err = leader.Append(write(large, nil))
	wantError(t, err, kerr.MessageTooLarge)
}
