package console

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/batch"
)

const (
	// A scan's fetches start small, since one brings a batch whatever its size, and grow.
	fetchBytesMin, fetchBytesMax = 64 << 10, 1 << 20
	// batchBytesMax bounds a batch once it is decompressed.
	batchBytesMax = 64 << 20
	storePatience = 5 * time.Second
)

// A visitor sees one record, whose bytes it must not keep, and says whether to go on.
type visitor func(in batch.Batch, r *kmsg.Record, timestamp int64) bool

// scan visits a partition's records with offsets in [from, to). It decodes one
// at a time, where a consumer would hold all of a batch, and there may be millions.
func (s *session) scan(ctx context.Context, topic kadm.TopicDetail, partition int32, from, to int64, visit visitor) error {
	for size := int32(fetchBytesMin); from < to; size = min(2*size, fetchBytesMax) {
		fetched, err := s.fetch(ctx, topic, partition, from, size)
		if err != nil {
			return err
		}
		b, rest, err := batch.Next(fetched)
		if err != nil { // nothing is left below the watermark
			return nil
		}
		for ; err == nil && from < to; b, rest, err = batch.Next(rest) {
			if more, err := s.scanBatch(b, from, to, visit); err != nil {
				return fmt.Errorf("the batch at offset %d: %w", b.BaseOffset(), err)
			} else if !more {
				return nil
			}
			from = max(from, b.LastOffset()+1)
		}
	}
	return nil
}

// fetch returns nothing only at the watermark. Below it, an empty answer means that the records are on their way from the object store.
func (s *session) fetch(ctx context.Context, topic kadm.TopicDetail, partition int32, offset int64, fetchBytes int32) ([]byte, error) {
	for wait, deadline := time.Duration(0), time.Now().Add(storePatience); time.Now().Before(deadline); wait = brokerPatience / 4 {
		answer, err := s.fetchOnce(ctx, topic, partition, offset, fetchBytes, wait)
		if err != nil || len(answer.RecordBatches) > 0 || offset >= answer.HighWatermark {
			return answer.RecordBatches, err
		}
	}
	return nil, fmt.Errorf("the records at offset %d have not come from the object store in %v", offset, storePatience)
}

func (s *session) fetchOnce(
	ctx context.Context, topic kadm.TopicDetail, partition int32, offset int64, fetchBytes int32, wait time.Duration,
) (answer kmsg.FetchResponseTopicPartition, _ error) {
	ctx, cancel := context.WithTimeout(ctx, brokerPatience)
	defer cancel()
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition, offset, fetchBytes
	req := kmsg.NewPtrFetchRequest()
	req.ReplicaID, req.MaxBytes, req.MinBytes, req.MaxWaitMillis = -1, fetchBytes, 1, int32(wait.Milliseconds())
	req.Topics = []kmsg.FetchRequestTopic{{Topic: topic.Topic, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
	resp, err := req.RequestWith(ctx, s.client.Broker(int(topic.Partitions[partition].Leader)))
	if err != nil {
		return answer, err
	}
	if len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
		return answer, kerr.ErrorForCode(resp.ErrorCode)
	}
	answer = resp.Topics[0].Partitions[0]
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}

func (s *session) scanBatch(b batch.Batch, from, to int64, visit visitor) (more bool, err error) {
	var decoded kmsg.RecordBatch
	if err := decoded.ReadFrom(b); err != nil || decoded.NumRecords == 0 {
		return true, err
	}
	decompressor, _ := s.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor) // the client's own obeys batchBytesMax
	data, err := decompressor.Decompress(decoded.Records, kgo.CompressionCodecType(b.Codec()))
	if err != nil {
		return false, err
	}
	for len(data) > 0 {
		size, width := binary.Varint(data)
		var r kmsg.Record
		if width <= 0 || size < 0 || size > int64(len(data)-width) || r.UnsafeReadFrom(data[:width+int(size)]) != nil {
			return false, errors.New("a record is malformed")
		}
		data = data[width+int(size):]
		timestamp := decoded.FirstTimestamp + r.TimestampDelta64
		if b.IsLogAppendTime() {
			timestamp = decoded.MaxTimestamp
		}
		if offset := b.BaseOffset() + int64(r.OffsetDelta); offset >= to || offset >= from && !visit(b, &r, timestamp) {
			return false, nil
		}
	}
	return true, nil
}

func partitionOf(topic kadm.TopicDetail, text string) (kadm.PartitionDetail, error) {
	index, err := strconv.ParseInt(text, 10, 32)
	if p, ok := topic.Partitions[int32(index)]; err == nil && ok {
		return p, nil
	}
	return kadm.PartitionDetail{}, refuse(http.StatusNotFound, "topic %q has no partition %q", topic.Topic, text)
}

func number(what, text string) (int64, error) {
	n, err := strconv.ParseUint(text, 10, 62)
	if err != nil {
		return 0, refuse(http.StatusBadRequest, "%s is %q, and must be a whole number from 0", what, text)
	}
	return int64(n), nil
}
