package broker

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestDescribeProducers(t *testing.T) {
	b := startBroker(t)
	createTopic(t, b, "t", 1, "retention.ms=-1")
	produceAtTimes(t, b, "t", 1000, 2000)
	resp := request(t, b, &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{
		{Topic: "t", Partitions: []int32{0, 1}}, {Topic: "a b", Partitions: []int32{0}},
	}})
	wantCode(t, resp.Topics[0].Partitions[0].ErrorCode, nil)
	wantCode(t, resp.Topics[0].Partitions[1].ErrorCode, kerr.UnknownTopicOrPartition)
	wantCode(t, resp.Topics[1].Partitions[0].ErrorCode, kerr.InvalidTopicException)
	got := resp.Topics[0].Partitions[0].ActiveProducers
	if len(got) != 1 || got[0].LastSequence != 1 || got[0].LastTimestamp != 2000 || got[0].CoordinatorEpoch != -1 || got[0].CurrentTxnStartOffset != -1 {
		t.Fatalf("got %+v", got)
	}
}
