package group

import (
	"strconv"
	"testing"
	"time"

	"sazava/internal/metadata"
)

// BenchmarkSettle has 500 members join one by one over a second, and beat until they own all of 5,000 partitions.
func BenchmarkSettle(b *testing.B) {
	for _, interval := range []string{"1000", "0"} {
		b.Run("assignment.interval.ms="+interval, func(b *testing.B) {
			for b.Loop() {
				w := newWorld(b)
				w.set(map[string]string{"group.consumer.assignment.interval.ms": interval})
				w.setTopic("t", 5000)
				consumers := make([]modelConsumer, 500)
				for i := range consumers {
					consumers[i] = modelConsumer{world: w, name: strconv.Itoa(i), topics: []string{"t"}}
				}
				for settled := false; !settled; settled = w.machine.consumerGroup(scriptGroup).state() == "Stable" {
					for i := range consumers {
						consumers[i].beat(false)
						w.advance(2 * time.Millisecond)
					}
				}
			}
		})
	}
}

func BenchmarkCommit(b *testing.B) {
	w := newWorld(b)
	w.setTopic("t", 1)
	commit := &Commit{Group: scriptGroup, Identity: Identity{Epoch: -1}}
	commit.Offsets = append(commit.Offsets, NoOffset(metadata.TopicPartition{Topic: "t"}, w.image.Topic("t").ID))
	for b.Loop() {
		w.must(w.decide(func(m *Machine) error { return m.Commit(commit, nil) }))
		w.log = w.log[:0]
	}
}
