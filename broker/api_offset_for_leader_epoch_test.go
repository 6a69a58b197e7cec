package broker

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestOffsetForLeaderEpoch(t *testing.T) {
	b := startBroker(t)
	createTopic(t, b, "t", 1, "retention.ms=-1")
	produceAtTimes(t, b, "t", 1, 2, 3)
	for _, test := range []struct {
		partition, current, epoch, wantEpoch int32
		wantEnd                              int64
		err                                  *kerr.Error
	}{
		{0, 0, 0, 0, 3, nil},
		{0, -1, 0, 0, 3, nil},
		{0, -1, -1, -1, -1, nil},
		{0, -1, 1, -1, -1, nil},
		{0, 1, 0, -1, -1, kerr.UnknownLeaderEpoch},
		{1, -1, 0, -1, -1, kerr.UnknownTopicOrPartition},
	} {
		asked := kmsg.OffsetForLeaderEpochRequestTopicPartition{Partition: test.partition, CurrentLeaderEpoch: test.current, LeaderEpoch: test.epoch}
		got := request(t, b, &kmsg.OffsetForLeaderEpochRequest{
			Version: 4, ReplicaID: -1,
			Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{Topic: "t", Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{asked}}},
		}).Topics[0].Partitions[0]
		if got.LeaderEpoch != test.wantEpoch || got.EndOffset != test.wantEnd || kerr.TypedErrorForCode(got.ErrorCode) != test.err {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}
