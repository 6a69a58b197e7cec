package topics

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/internal/settings"
)

func TestNamesThatDifferOnlyInCase(t *testing.T) {
	server, _, err := settings.FromMap(nil)
	if err != nil {
		t.Fatal(err)
	}
	for cluster, c := range map[string]struct {
		edit func(*metadata.Draft)
		want error
	}{
		"every disk tells case": {func(*metadata.Draft) {}, nil},
		"one does not": {func(d *metadata.Draft) {
			d.SetBroker(2, &metadata.Broker{ID: 2, State: metadata.Joining, IgnoresCase: true})
		}, kerr.InvalidTopicException},
		"one that is down does not": {func(d *metadata.Draft) {
			d.SetKnownBroker(2, &metadata.KnownBroker{ID: 2, IgnoresCase: true})
		}, kerr.InvalidTopicException},
	} {
		image := metadatatest.WithTopic(metadatatest.Cluster(1), "orders", nil, []int32{1})
		planner := NewPlanner(metadatatest.With(image, c.edit), server)
		for i, step := range []struct {
			name string
			want error
		}{
			{"Orders", c.want}, {"orders", kerr.TopicAlreadyExists}, {"Events", nil}, {"eVENTS", c.want},
			{"__Consumer_Offsets", c.want}, {metadata.OffsetsTopic, nil},
		} {
			_, err := planner.Create(metadata.NewTopic{Name: step.name, Partitions: 1, ReplicationFactor: 1}, metadata.TopicID{2, byte(i)})
			if !errors.Is(err, step.want) {
				t.Errorf("%s: creating %s gave %v, want %v", cluster, step.name, err, step.want)
			}
		}
	}
}
