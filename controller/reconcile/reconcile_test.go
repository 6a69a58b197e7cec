package reconcile

import (
	"slices"
	"testing"

	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/internal/settings"
)

func defaults(t *testing.T, overrides ...string) *settings.Server {
	t.Helper()
	s, _, err := settings.Load(settings.Sources{Overrides: overrides})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestElectionsComeFirst(t *testing.T) {
	image := metadatatest.WithTopic(metadatatest.Cluster(1, 2, 3), "t", nil, []int32{2, 1}, []int32{2, 3}, []int32{1, 3})
	plan := Make(Input{Image: metadatatest.WithoutBroker(image, 1), Settled: image, Settings: defaults(t)})
	if len(plan.Writes) != 2 || plan.Writes[0].Index != 2 || plan.Writes[1].Index != 0 {
		t.Errorf("got %+v", plan.Writes)
	}
}

func TestInternalTopicsWidenAndSpreadTheirLeaders(t *testing.T) {
	image := metadatatest.Cluster(1, 2, 3)
	for _, name := range []string{metadata.OffsetsTopic, metadata.TransactionsTopic, "t"} {
		image = metadatatest.WithTopic(image, name, nil, slices.Repeat([][]int32{{1}}, 6)...)
	}
	preferred := map[int32]int{}
	for _, w := range Make(Input{Image: image, Settings: defaults(t, "transaction.state.log.replication.factor=1")}).Writes {
		if w.Topic.Name != metadata.OffsetsTopic || len(w.After.Replicas) != 3 || len(w.After.Adding) != 2 || w.After.Leader != 1 {
			t.Errorf("%s-%d becomes %+v", w.Topic.Name, w.Index, w.After)
		}
		preferred[w.After.Replicas[0]]++
	}
	if preferred[1] != 2 || preferred[2] != 2 || preferred[3] != 2 {
		t.Errorf("preferred leaders by broker: %v", preferred)
	}
}
