package main

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	requestsInFlight = 5
	// burstBytes is written before the topic is deleted. Memory touched for the
	// first time can cost more than a broker's own work.
	burstBytes     = 240_000_000
	megabyte       = 1e6
	latencyRecords = 2000
)

// sequence returns one partition's share of a burst, encoded in advance.
func (s *subject) sequence(ctx context.Context, of shape) ([][]byte, error) {
	if s.sequences[of] == nil {
		by, err := initProducer(ctx, s.addresses()[0], nil)
		if err != nil {
			return nil, err
		}
		template := of.template()
		for i := range burstBytes / loadPartitions / of.bytes() {
			s.sequences[of] = append(s.sequences[of], seal(template, by, i*of.records))
		}
	}
	return s.sequences[of], nil
}

// produceLoad counts requests where a batch is one record, and otherwise bytes of values.
func produceLoad(name string, of shape) load {
	return load{name, func(ctx context.Context, s *subject) error {
		var m meter
		for m.left() > 0 {
			if err := s.withTopic(ctx, loadPartitions, func(t topic) error { return m.produceBurst(ctx, s, t, of) }); err != nil {
				return err
			}
		}
		if of.records == 1 {
			m.record(s, name, "requests", 1)
		} else {
			m.record(s, name, "MB", megabyte/float64(of.bytes()))
		}
		return nil
	}}
}

func (m *meter) produceBurst(ctx context.Context, s *subject, t topic, of shape) error {
	batches, err := s.sequence(ctx, of)
	if err != nil {
		return err
	}
	end := time.Now().Add(loadDuration)
	return m.burst(ctx, s, t.leaders, func(partition int32, c *conn) (int, error) {
		return produce(c, produceHead(produceRequest(t.name, batches[0], partition)), batches, end)
	})
}

// produce sends batches until end, and returns how many were acknowledged. As
// with real clients, each request is a write of its own.
func produce(c *conn, head []byte, batches [][]byte, end time.Time) (acked int, err error) {
	resp := &kmsg.ProduceResponse{Version: produceVersion}
	for sent := 0; ; acked++ {
		for ; sent < len(batches) && sent-acked < requestsInFlight && time.Now().Before(end); sent++ {
			if _, err := (&net.Buffers{head, batches[sent]}).WriteTo(c.Conn); err != nil {
				return acked, err
			}
		}
		if sent == acked {
			return acked, nil
		}
		if err := c.receive(resp); err != nil {
			return acked, err
		}
		if err := produceError(resp); err != nil {
			return acked, err
		}
	}
}

func produceError(resp *kmsg.ProduceResponse) error {
	for _, p := range resp.Topics[0].Partitions {
		if p.ErrorCode != 0 {
			return fmt.Errorf("produce to partition %d: %w", p.Partition, kerr.ErrorForCode(p.ErrorCode))
		}
	}
	return nil
}

func fetchLoad(of shape) load {
	return load{"fetch", func(ctx context.Context, s *subject) error {
		return s.withTopic(ctx, loadPartitions, func(t topic) error {
			var written, read meter
			if err := written.produceBurst(ctx, s, t, of); err != nil {
				return err
			}
			for read.left() > 0 {
				if err := read.burst(ctx, s, t.leaders, func(partition int32, c *conn) (int, error) { return readBack(ctx, c, t, partition) }); err != nil {
					return err
				}
			}
			read.record(s, "fetch", "MB", megabyte/float64(of.valueBytes))
			return nil
		})
	}}
}

// readBack reads a partition to its end, and returns the number of records.
func readBack(ctx context.Context, c *conn, t topic, partition int32) (int, error) {
	for offset := int64(0); ; {
		if err := c.send(fetchRequest(t.name, partition, offset)); err != nil {
			return 0, err
		}
		next, end, err := receiveFetch(c)
		if err = errors.Join(err, ctx.Err()); err != nil || next >= end {
			return int(next), err
		}
		offset = next
	}
}

func fetchRequest(topic string, partition int32, offset int64) *kmsg.FetchRequest {
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = partition, offset, 1<<20
	req := kmsg.NewPtrFetchRequest()
	req.Version, req.MaxWaitMillis, req.MinBytes, req.SessionEpoch, req.ReplicaID = 12, 10_000, 1, -1, -1
	req.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	return req
}

var errNoBatch = errors.New("a fetch brought no batch")

// receiveFetch returns the offset after the last whole batch, and the high watermark.
func receiveFetch(c *conn) (next, end int64, err error) {
	const lastOffsetDeltaAt = 23
	resp := &kmsg.FetchResponse{Version: 12}
	if err := c.receive(resp); err != nil {
		return 0, 0, err
	}
	p := resp.Topics[0].Partitions[0]
	for rest := p.RecordBatches; len(rest) >= lengthFrom; {
		size := lengthFrom + int(binary.BigEndian.Uint32(rest[lengthAt:]))
		if size > len(rest) {
			break
		}
		next = int64(binary.BigEndian.Uint64(rest)) + int64(binary.BigEndian.Uint32(rest[lastOffsetDeltaAt:])) + 1
		rest = rest[size:]
	}
	if next == 0 {
		return 0, 0, cmp.Or(kerr.ErrorForCode(p.ErrorCode), errNoBatch)
	}
	return next, p.HighWatermark, nil
}

func latencyLoad(ctx context.Context, s *subject) error { return s.recordLatency(ctx, "latency") }

func (s *subject) recordLatency(ctx context.Context, name string) error {
	return s.withTopic(ctx, 1, func(t topic) error {
		ctx, cancel := context.WithTimeout(ctx, retryTimeout)
		defer cancel()
		writer, err := dial(ctx, t.leaders[0])
		if err != nil {
			return err
		}
		defer writer.close()
		reader, err := dial(ctx, t.leaders[0])
		if err != nil {
			return err
		}
		defer reader.close()
		write := produceRequest(t.name, plainBatch(shape{records: 1, valueBytes: 100}), 0)
		took := make([]time.Duration, latencyRecords)
		for i := range took {
			if took[i], err = timeDelivery(writer, write, reader, fetchRequest(t.name, 0, int64(i+1))); err != nil {
				return err
			}
		}
		slices.Sort(took)
		s.record(name+" p50, ms", milliseconds(took[len(took)/2]))
		s.record(name+" p99, ms", milliseconds(took[len(took)*99/100]))
		return nil
	})
}

// timeDelivery times one record from its send until a parked consumer has it.
func timeDelivery(writer *conn, write *kmsg.ProduceRequest, reader *conn, read *kmsg.FetchRequest) (time.Duration, error) {
	const timeToPark = 200 * time.Microsecond
	if err := reader.send(read); err != nil {
		return 0, err
	}
	time.Sleep(timeToPark)
	start := time.Now()
	if err := writer.send(write); err != nil {
		return 0, err
	}
	if _, _, err := receiveFetch(reader); err != nil {
		return 0, err
	}
	took := time.Since(start)
	resp := &kmsg.ProduceResponse{Version: write.Version}
	if err := writer.receive(resp); err != nil {
		return 0, err
	}
	return took, produceError(resp)
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
