package keys

import (
	"slices"
	"testing"

	"sazava/internal/metadata"
)

func TestWhatIsKnownOfDisksIsStored(t *testing.T) {
	broker := &metadata.Broker{ID: 1, State: metadata.Ready, IgnoresCase: true}
	state := &metadata.Partition{Replicas: []int32{1, 2}, Full: []int32{2}}
	view, err := reload(t, empty(), listing()).Advance([]Entry{
		{Key: BrokerKey(1), Value: []byte(Broker(broker)), Created: 7, Revision: 10},
		{Key: KnownKey(1), Value: []byte(Known(broker, 7)), Created: 7, Revision: 10},
		{Key: StateKey("partitions", 0), Value: []byte(State(state)), Created: 10, Revision: 10},
	}, 10)
	if err != nil {
		t.Fatal(err)
	}
	image := view.Image
	if !image.Broker(1).IgnoresCase || !image.KnownBroker(1).IgnoresCase || !slices.Equal(image.Partition("partitions", 0).Full, state.Full) {
		t.Errorf("read back %+v, %+v and %+v", image.Broker(1), image.KnownBroker(1), image.Partition("partitions", 0))
	}
}
