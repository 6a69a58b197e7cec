package txn

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
)

func TestALeadersClaimIsNotTakenForADeletedNamesake(t *testing.T) {
	image := metadatatest.WithTopic(metadatatest.Cluster(1), "t", nil, []int32{1}, []int32{1})
	shown, successor := image.Topic("t").ID, metadata.TopicID{15: 0xee}
	for i, c := range []struct {
		partitions []int32
		ids        []metadata.TopicID
		want       []error
	}{
		{[]int32{0, 1}, nil, nil},
		{[]int32{0, 1}, []metadata.TopicID{shown, shown}, nil},
		{[]int32{0}, []metadata.TopicID{successor}, []error{kerr.UnknownTopicOrPartition}},
		{[]int32{0, 2}, nil, []error{kerr.OperationNotAttempted, kerr.UnknownTopicOrPartition}},
	} {
		sent := Claim{Partitions: AppendPartitions(nil, "t", c.partitions), TopicIDs: c.ids}
		if got := UnknownPartitions(image, ClaimOf(sent.Request())); !slices.Equal(got, c.want) {
			t.Errorf("case %d: got %v, want %v", i, got, c.want)
		}
	}
}
