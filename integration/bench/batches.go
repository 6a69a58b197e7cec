package main

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	produceVersion         = 8
	zstdAttribute          = 4
	transactionalAttribute = 1 << 4
	// Where a batch's length and checksum sit, and where what each covers begins.
	lengthAt, lengthFrom = 8, 12
	crcAt, crcFrom       = 17, 21
)

// A shape is what one batch holds.
type shape struct {
	records, valueBytes int
	compressed          bool
}

func (s shape) bytes() int { return s.records * s.valueBytes }

// A producer is an id and epoch; both are -1 without idempotence.
type producer struct {
	id    int64
	epoch int16
}

// template returns a batch of the shape that lacks only its producer and checksum.
func (s shape) template() kmsg.RecordBatch {
	random := rand.New(rand.NewPCG(1, 2))
	var encoded []byte
	for i := range s.records {
		record := kmsg.Record{OffsetDelta: int32(i), Value: make([]byte, s.valueBytes)}
		for j := range record.Value {
			record.Value[j] = 'a' + byte(random.IntN(16)) // four bits a byte, so it compresses to half
		}
		record.Length = int32(len(record.AppendTo(nil)) - 1) // less the one byte of a zero length
		encoded = record.AppendTo(encoded)
	}
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, FirstTimestamp: now, MaxTimestamp: now,
		LastOffsetDelta: int32(s.records - 1), NumRecords: int32(s.records), Records: encoded,
	}
	if s.compressed {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderCRC(false)) // fails only on a bad option
		batch.Attributes, batch.Records = zstdAttribute, encoder.EncodeAll(encoded, nil)
	}
	return batch
}

func seal(batch kmsg.RecordBatch, by producer, sequence int) []byte {
	batch.ProducerID, batch.ProducerEpoch, batch.FirstSequence = by.id, by.epoch, int32(sequence)
	out := batch.AppendTo(make([]byte, 0, len(batch.Records)+64))
	binary.BigEndian.PutUint32(out[lengthAt:], uint32(len(out)-lengthFrom))
	binary.BigEndian.PutUint32(out[crcAt:], crc32.Checksum(out[crcFrom:], crc32.MakeTable(crc32.Castagnoli)))
	return out
}

// plainBatch returns a batch of no producer, which can be sent any number of times.
func plainBatch(s shape) []byte { return seal(s.template(), producer{-1, -1}, -1) }

// produceRequest asks, with acks=all, to append the batch to each of the partitions.
func produceRequest(topic string, batch []byte, partitions ...int32) *kmsg.ProduceRequest {
	req := &kmsg.ProduceRequest{Version: produceVersion, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{{Topic: topic}}}
	for _, p := range partitions {
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: p, Records: batch})
	}
	return req
}

// produceHead encodes a request for one partition up to its batch, which in this version comes last.
func produceHead(req *kmsg.ProduceRequest) []byte {
	frame := encode(nil, req)
	return frame[:len(frame)-len(req.Topics[0].Partitions[0].Records)]
}
