package broker

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

func TestDeleteRecords(t *testing.T) {
	b := startBroker(t)
	createTopic(t, b, "t", 1, "retention.ms=-1")
	createTopic(t, b, "compacted", 1, "cleanup.policy=compact")
	createTopic(t, b, metadata.OffsetsTopic, 1)
	produceAtTimes(t, b, "t", 1, 2, 3)
	for _, test := range []struct {
		topic        string
		offset, want int64
		err          *kerr.Error
	}{
		{"t", 2, 2, nil},
		{"t", 1, 2, nil},
		{"t", 4, -1, kerr.OffsetOutOfRange},
		{"t", -2, -1, kerr.OffsetOutOfRange},
		{"t", -1, 3, nil},
		{"compacted", 0, -1, kerr.PolicyViolation},
		{metadata.OffsetsTopic, 0, -1, kerr.InvalidTopicException},
		{"absent", 0, -1, kerr.UnknownTopicOrPartition},
	} {
		got := request(t, b, &kmsg.DeleteRecordsRequest{
			Version: 2,
			Topics:  []kmsg.DeleteRecordsRequestTopic{{Topic: test.topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: test.offset}}}},
		}).Topics[0].Partitions[0]
		if got.LowWatermark != test.want || kerr.TypedErrorForCode(got.ErrorCode) != test.err {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
	b = restartBroker(t, b)
	if earliest := listOffsetsAt(t, b, 11, "t", kmsg.ListOffsetsRequestTopicPartition{Timestamp: -2, CurrentLeaderEpoch: -1}); earliest.Offset != 3 {
		t.Fatalf("after a restart the log starts at %+v", earliest)
	}
}
