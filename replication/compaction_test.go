package replication

import (
	"slices"
	"testing"
	"time"

	"sazava/protocol/batch"
	"sazava/replication/partition"
	"sazava/storage/producers"
)

// keys returns what a replica holds, as "key=value", or as "key" for a tombstone.
func (n *node) keys(topic string) (held []string) {
	t, p := n.cluster.t, n.partition(topic, 0)
	for offset := int64(0); offset < p.Offsets().HighWatermark; {
		req := ask(topic, offset)
		req.ReplicaID = -2
		rest := n.connect().one(req).RecordBatches
		if len(rest) == 0 {
			break
		}
		for len(rest) > 0 {
			b, after, err := batch.Next(rest)
			must(t, err)
			for record, err := range b.Records() {
				must(t, err)
				if text := string(record.Key); record.Value == nil {
					held = append(held, text)
				} else {
					held = append(held, text+"="+string(record.Value))
				}
			}
			offset, rest = b.LastOffset()+1, after
		}
	}
	return held
}

func put(t *testing.T, p *partition.Partition, key string, value []byte) {
	var builder batch.Builder
	builder.Add(time.Now().UnixMilli(), []byte(key), value)
	w := write("", nil)
	w.Records = builder.Finish(nil)
	receipt, err := p.Append(w)
	must(t, err)
	must(t, settle(p, receipt))
}

func TestScenario13ATombstoneStaysUntilEveryReplicaHasCompactedPastIt(t *testing.T) {
	c := newCluster(t, 3, map[string]string{"log.cleaner.backoff.ms": "5", "replica.fetch.wait.max.ms": "10"})
	eager := map[string]string{"cleanup.policy": "compact", "segment.ms": "1", "delete.retention.ms": "0", "min.cleanable.dirty.ratio": "0"}
	c.create("shared", 1, eager, 0, 1, 2)
	c.create("sole", 1, eager, 0)
	leader := c.nodes[0]
	// until keeps the topics rolling, since the active segment is never compacted.
	until := func(what string, holds func() bool) {
		t.Helper()
		eventually(t, what, func() bool {
			put(t, leader.partition("shared", 0), "filler", []byte("x"))
			put(t, leader.partition("sole", 0), "filler", []byte("x"))
			return holds()
		})
	}
	forgotten := func(n *node, topic string) bool {
		keys := n.keys(topic)
		return !slices.Contains(keys, "k") && !slices.Contains(keys, "k=v") && !slices.Contains(keys, "key=aborted")
	}

	shared := leader.partition("shared", 0)
	doomed := write("aborted", &batch.Producer{ID: 7, Transactional: true})
	doomed.Guard, _, _ = shared.BeginVerification(7, 0, 0, doomed.Now)
	_, err := shared.Append(doomed)
	must(t, err)
	put(t, shared, "k", []byte("v"))
	c.nodes[2].stop()
	c.elect("shared", 0, 1)
	doomed.Records, doomed.Origin = batch.Marker{ProducerID: 7}.Batch(time.Now().UnixMilli()), producers.Coordinator
	_, err = shared.Append(doomed)
	must(t, err)
	put(t, leader.partition("shared", 0), "k", nil)
	until("the value is compacted away", func() bool {
		return !slices.Contains(leader.keys("shared"), "k=v") && !slices.Contains(c.nodes[1].keys("shared"), "k=v")
	})
	for range 2 { // a sole replica's tombstones show that the cleaner has had its chances
		put(t, leader.partition("sole", 0), "k", nil)
		until("a sole replica drops its tombstone", func() bool { return forgotten(leader, "sole") })
	}
	for _, n := range c.nodes[:2] {
		wantEqual(t, "the tombstone is kept", slices.Contains(n.keys("shared"), "k"), true)
	}

	c.nodes[2].start()
	c.awaitISR("shared", 0, 1, 2)
	for _, n := range c.nodes {
		until("every replica drops the key", func() bool { return forgotten(n, "shared") })
	}
	c.elect("shared", 2, 0, 1)
	wantEqual(t, "the key stays deleted under the replica that was away", forgotten(c.nodes[2], "shared"), true)
	offsets := c.nodes[2].partition("shared", 0).Offsets()
	wantEqual(t, "its last stable offset", offsets.LastStable, offsets.HighWatermark)
}
