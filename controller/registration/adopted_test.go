package registration

import (
	"testing"

	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
)

func TestOnlyDirectoriesWithAllOfKafkasLogsAreCountedOn(t *testing.T) {
	image := metadatatest.With(metadatatest.Cluster(), func(d *metadata.Draft) {
		d.SetKnownBroker(1, &metadata.KnownBroker{ID: 1, Since: metadata.AdoptedEpoch})
	})
	for epoch, want := range map[int64]metadata.Loss{metadata.AdoptedEpoch: metadata.LostTail, 0: metadata.LostAll, 1 << 40: metadata.LostAll} {
		h := History{ID: 1, Broker: Broker{DirectoryID: "d", HighestBrokerEpoch: epoch, CleanStop: true}}
		if got := h.loss(image); got != want {
			t.Errorf("at broker epoch %d the loss is %q, not %q", epoch, got, want)
		}
	}
}
