package state

import (
	"errors"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/shard"
	"sazava/coordinator/share/delivery"
	"sazava/internal/metadata/metadatatest"
)

func accepting(first, last int64, stateEpoch, leaderEpoch int32) Partition {
	return Partition{Stored: delivery.Stored{Ranges: []delivery.Range{{First: first, Last: last, State: delivery.Acknowledged, Count: 1}}}, StateEpoch: stateEpoch, LeaderEpoch: leaderEpoch}
}

func TestOnlyTheLastReaderMayWrite(t *testing.T) {
	r := newRig(t, 500)
	refused := func(what string, change Partition, want error) {
		t.Helper()
		if _, err := r.Write(r.key, change, r.now); !errors.Is(err, want) {
			t.Errorf("a write %s got %v, want %v", what, err, want)
		}
	}
	r.apply(r.Initialize(r.key, 0, 0, r.now))
	r.read(3)
	r.apply(r.Write(r.key, accepting(0, 4, 0, 3), r.now))
	r.apply(r.Initialize(r.key, 0, delivery.NoStart, r.now))
	if start := r.read(4).Start; start != 5 {
		t.Errorf("a repeated initialisation left the start at %d", start)
	}
	refused("of the last leader", accepting(5, 9, 0, 3), kerr.FencedLeaderEpoch)
	refused("of no offsets", accepting(9, 5, 0, 4), kerr.InvalidRequest)
	r.apply(r.Initialize(r.key, 1, 2, r.now))
	refused("from before a reset", accepting(5, 9, 0, 4), kerr.FencedStateEpoch)
	r.apply(r.Delete(r.key), nil)
	refused("from before a deletion", accepting(5, 9, 0, 4), kerr.FencedStateEpoch)
	r.apply(r.Initialize(r.key, 0, 0, r.now))
	refused("from before a deletion, to the next state", accepting(5, 9, 0, 4), kerr.FencedStateEpoch)
}

func TestTheLogStaysSmall(t *testing.T) {
	r := newRig(t, 500)
	idle := Key{Group: "idle", Topic: r.key.Topic}
	r.apply(r.Initialize(idle, 0, 7, r.now))
	r.apply(r.Initialize(r.key, 0, 0, r.now))
	r.read(0)
	for offset := range int64(1000) {
		r.apply(r.Write(r.key, accepting(offset, offset, 0, 0), r.now))
	}
	sweep := func(want int64) {
		t.Helper()
		for !r.NextDeadline().IsZero() {
			r.now = r.NextDeadline()
			r.apply(r.Tick(r.now), nil)
		}
		if kept := int64(len(r.log)) - r.start; kept != want {
			t.Fatalf("the log keeps %d records, want %d", kept, want)
		}
		r.reload()
	}
	sweep(2)
	if a, b := r.Summary(idle).Start, r.Summary(r.key).Start; a != 7 || b != 1000 {
		t.Errorf("after pruning the starts are %d and %d", a, b)
	}
	before := r.image
	r.image = metadatatest.WithoutTopic(before, "t")
	r.Hear(NewsOf(before, r.image), r.now)
	sweep(0)
}

// Kafka's updates overlap, come in any order, and give the start from before the acknowledgement.
func TestUpdatesAreMergedAsKafkaMergesThem(t *testing.T) {
	r := newRig(t, 500)
	r.apply(r.Initialize(r.key, 2, delivery.NoStart, r.now))
	for _, ranges := range [][]delivery.Range{
		{{First: 20, Last: 29, State: delivery.Available, Count: 2}, {First: 10, Last: 24, State: delivery.Available, Count: 1}},
		{{First: 10, Last: 12, State: delivery.Acknowledged, Count: 2}, {First: 22, Last: 23, State: delivery.Archived, Count: 2}},
	} {
		v := value{Partition: Partition{Stored: delivery.Stored{Start: 10, Ranges: ranges}}}
		r.apply(decision(shard.Record{Key: r.key.encode(updateType), Value: v.encode(updateType, 0)}), nil)
	}
	got, want := r.Summary(r.key), []delivery.Range{
		{First: 13, Last: 19, Count: 1}, {First: 20, Last: 21, Count: 2}, {First: 22, Last: 23, State: delivery.Archived, Count: 2}, {First: 24, Last: 29, Count: 2},
	}
	if got.Start != 13 || got.StateEpoch != 2 || got.Finished() != 2 || !slices.Equal(got.Ranges, want) {
		t.Errorf("got %+v, want a start of 13 and %v", got, want)
	}
}
