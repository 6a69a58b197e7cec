package broker

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// produceAtTimes writes one record to partition 0 for each Unix millisecond, with an idempotent producer.
func produceAtTimes(t *testing.T, b *Broker, topic string, times ...int64) {
	t.Helper()
	var records []*kgo.Record
	for _, at := range times {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte("key"), Timestamp: time.UnixMilli(at)})
	}
	client := newClient(t, b, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, client.ProduceSync(testContext(t), records...).FirstErr())
}

func listOffsetsAt(t *testing.T, b *Broker, version int16, topic string, asked ...kmsg.ListOffsetsRequestTopicPartition) kmsg.ListOffsetsResponseTopicPartition {
	t.Helper()
	return request(t, b, &kmsg.ListOffsetsRequest{
		Version: version, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: asked}},
	}).Topics[0].Partitions[0]
}

func TestListOffsets(t *testing.T) {
	b := startBroker(t)
	createTopic(t, b, "t", 1, "retention.ms=-1")
	createTopic(t, b, "empty", 1)
	produceAtTimes(t, b, "t", 1000, 3000, 2000)
	type listed struct {
		offset, timestamp int64
		epoch             int32
	}
	none := listed{-1, -1, -1}
	for _, test := range []struct {
		topic     string
		version   int16
		timestamp int64
		want      listed
		err       *kerr.Error
	}{
		{"t", 11, -1, listed{3, -1, 0}, nil},
		{"t", 1, -1, listed{3, -1, -1}, nil},
		{"t", 11, -2, listed{0, -1, 0}, nil},
		{"t", 7, -3, listed{1, 3000, 0}, nil},
		{"t", 6, -3, none, kerr.UnsupportedVersion},
		{"t", 8, -4, listed{0, -1, 0}, nil},
		{"t", 9, -5, none, nil},
		{"t", 11, -6, none, nil},
		{"t", 11, -7, none, kerr.UnsupportedVersion},
		{"t", 11, 0, listed{0, 1000, 0}, nil},
		{"t", 11, 1001, listed{1, 3000, 0}, nil},
		{"t", 11, 3001, none, nil},
		{"empty", 11, -1, listed{0, -1, 0}, nil},
		{"empty", 11, -2, listed{0, -1, 0}, nil},
		{"empty", 11, -3, none, nil},
		{"absent", 11, -1, none, kerr.UnknownTopicOrPartition},
	} {
		answer := listOffsetsAt(t, b, test.version, test.topic, kmsg.ListOffsetsRequestTopicPartition{Timestamp: test.timestamp})
		got, err := listed{answer.Offset, answer.Timestamp, answer.LeaderEpoch}, kerr.TypedErrorForCode(answer.ErrorCode)
		if got != test.want || err != test.err {
			t.Errorf("%+v: got %+v, %v", test, got, err)
		}
	}

	latest := kmsg.ListOffsetsRequestTopicPartition{Timestamp: -1}
	wantCode(t, listOffsetsAt(t, b, 11, "t", latest, latest).ErrorCode, kerr.InvalidRequest)
	latest.CurrentLeaderEpoch = 1
	wantCode(t, listOffsetsAt(t, b, 11, "t", latest).ErrorCode, kerr.UnknownLeaderEpoch)

	for asked, want := range map[[2]int64][]int64{{-1, 1}: {3}, {-1, 9}: {3, 0}, {-2, 9}: {0}, {2500, 1}: {1}, {9000, 1}: {3}} {
		got := listOffsetsAt(t, b, 0, "t", kmsg.ListOffsetsRequestTopicPartition{Timestamp: asked[0], MaxNumOffsets: int32(asked[1])})
		if !slices.Equal(got.OldStyleOffsets, want) {
			t.Errorf("version 0, time and count %v: got %v, want %v", asked, got.OldStyleOffsets, want)
		}
	}
}
