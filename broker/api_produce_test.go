package broker

import (
	"bytes"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/protocol/batch"
)

func batchOf(producer *batch.Producer, values ...string) batch.Batch {
	var builder batch.Builder
	for _, value := range values {
		builder.Add(time.Now().UnixMilli(), nil, []byte(value))
	}
	return builder.Finish(producer)
}

func produceTo(version int16, topic string, id [16]byte, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: version, Acks: -1, TimeoutMillis: int32(patience.Milliseconds()), Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, TopicID: id, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}}},
	}}
}

func fetchFromStart(version int16, topic string, id [16]byte) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.PartitionMaxBytes = 1 << 20
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.ReplicaID = version, -1
	req.Topics = []kmsg.FetchRequestTopic{{Topic: topic, TopicID: id, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return req
}

func TestEveryProduceVersionIsReadBackByEveryFetchVersion(t *testing.T) {
	b := startBroker(t)
	id := createTopic(t, b, "t", 1)
	var stored []byte
	for version := int16(3); version <= 13; version++ {
		sent := batchOf(nil, "a", "b")
		got := request(t, b, produceTo(version, "t", id, sent)).Topics[0].Partitions[0]
		wantCode(t, got.ErrorCode, nil)
		if got.BaseOffset != int64(version-3)*2 || got.LogAppendTime != -1 {
			t.Fatalf("v%d: got %+v", version, got)
		}
		sent.SetBaseOffset(got.BaseOffset)
		sent.SetLeaderEpoch(0)
		stored = append(stored, sent...)
	}
	for version := int16(4); version <= 18; version++ {
		got := request(t, b, fetchFromStart(version, "t", id)).Topics[0].Partitions[0]
		if !bytes.Equal(got.RecordBatches, stored) || got.HighWatermark != 22 || got.LastStableOffset != 22 {
			t.Fatalf("v%d: got %+v", version, got)
		}
	}
}

func TestRefusedProduceWritesNothing(t *testing.T) {
	b := startBroker(t)
	id := createTopic(t, b, "t", 1, "max.message.bytes=1000")
	good := func() batch.Batch { return batchOf(nil, "v") }
	flipped := good()
	flipped[len(flipped)-2] ^= 1
	zstd, err := good().Recompress(batch.Compression{Codec: batch.Zstd})
	must(t, err)
	badAcks := produceTo(9, "t", id, good())
	badAcks.Acks = 2
	noPartition := produceTo(9, "t", id, good())
	noPartition.Topics[0].Partitions[0].Partition = -1

	for name, tc := range map[string]struct {
		req  *kmsg.ProduceRequest
		want *kerr.Error
	}{
		"bad checksum":        {produceTo(9, "t", id, flipped), kerr.CorruptMessage},
		"two batches":         {produceTo(9, "t", id, append(good(), good()...)), kerr.InvalidRecord},
		"null records":        {produceTo(9, "t", id, nil), kerr.InvalidRecord},
		"a marker":            {produceTo(9, "t", id, batch.Marker{ProducerID: 1}.Batch(1)), kerr.InvalidRecord},
		"too large":           {produceTo(9, "t", id, batchOf(nil, string(make([]byte, 1000)))), kerr.MessageTooLarge},
		"zstd too early":      {produceTo(6, "t", id, zstd), kerr.UnsupportedCompressionType},
		"no transactional id": {produceTo(9, "t", id, batchOf(&batch.Producer{ID: 1, Transactional: true}, "v")), kerr.TransactionalIDAuthorizationFailed},
		"unknown topic":       {produceTo(9, "../other", id, good()), kerr.UnknownTopicOrPartition},
		"unknown topic id":    {produceTo(13, "", [16]byte{1}, good()), kerr.UnknownTopicID},
		"unknown partition":   {noPartition, kerr.UnknownTopicOrPartition},
		"internal topic":      {produceTo(9, metadata.OffsetsTopic, id, good()), kerr.InvalidTopicException},
		"acks of 2":           {badAcks, kerr.InvalidRequiredAcks},
	} {
		t.Run(name, func(t *testing.T) {
			got := request(t, b, tc.req).Topics[0].Partitions[0]
			wantCode(t, got.ErrorCode, tc.want)
			if got.BaseOffset != -1 {
				t.Fatalf("got offset %d beside an error", got.BaseOffset)
			}
		})
	}
	if got := request(t, b, produceTo(9, "t", id, good())).Topics[0].Partitions[0]; got.BaseOffset != 0 {
		t.Fatalf("the first good batch went to offset %d", got.BaseOffset)
	}
}

func TestRetryAfterARestartGetsItsFirstOffset(t *testing.T) {
	b := startBroker(t)
	id := createTopic(t, b, "t", 1)
	send := func(sequence int32) kmsg.ProduceResponseTopicPartition {
		return request(t, b, produceTo(9, "t", id, batchOf(&batch.Producer{ID: 7, BaseSequence: sequence}, "v"))).Topics[0].Partitions[0]
	}
	for sequence := range int32(5) {
		wantCode(t, send(sequence).ErrorCode, nil)
	}
	b = restartBroker(t, b)
	for sequence := range int32(6) {
		if got := send(sequence); got.ErrorCode != 0 || got.BaseOffset != int64(sequence) {
			t.Fatalf("sequence %d: got %+v", sequence, got)
		}
	}
	wantCode(t, send(9).ErrorCode, kerr.OutOfOrderSequenceNumber)
}

func TestProduceThatCannotBeAnsweredClosesTheConnection(t *testing.T) {
	b := startBroker(t)
	id := createTopic(t, b, "t", 1)
	unacknowledged := produceTo(9, "missing", id, batchOf(nil, "v"))
	unacknowledged.Acks = 0
	for _, req := range []*kmsg.ProduceRequest{unacknowledged, produceTo(2, "t", id, batchOf(nil, "v"))} {
		ctx := testContext(t)
		if _, err := connect(t, b).Request(ctx, req); err == nil || ctx.Err() != nil {
			t.Fatalf("v%d with acks=%d: got %v, want a closed connection", req.Version, req.Acks, err)
		}
	}
}
