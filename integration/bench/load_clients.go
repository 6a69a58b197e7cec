package main

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// These loads are an application's: a real client, whose requests carry many partitions.
const (
	clientPartitions  = 100
	clientProducers   = 4
	clientRecordBytes = 1024
	steadyDuration    = 4 * time.Second
	// steadyRate is in records a second. Three Kafka nodes on two cores keep up with a third of it.
	steadyRate = 6000
)

func clientLoads() []load { return []load{{"steady", steadyLoad}, {"wide", wideLoad}} }

func steadyLoad(ctx context.Context, s *subject) error {
	rate := steadyRate / len(s.addresses())
	return s.withTopic(ctx, clientPartitions, func(t topic) error {
		var m meter
		took, err := m.stream(ctx, s, t, rate*int(steadyDuration/time.Second), time.Second*clientProducers/time.Duration(rate))
		if err != nil {
			return err
		}
		slices.Sort(took)
		s.record("steady, p50, ms", milliseconds(took[len(took)/2]))
		s.record("steady, p99, ms", milliseconds(took[len(took)*99/100]))
		s.record("steady, broker CPU, % of a core", 100*m.cpu.Seconds()/m.wall.Seconds())
		return nil
	})
}

func wideLoad(ctx context.Context, s *subject) error {
	var m meter
	for m.left() > 0 {
		err := s.withTopic(ctx, clientPartitions, func(t topic) error {
			_, err := m.stream(ctx, s, t, burstBytes/len(s.addresses())/clientRecordBytes, 0)
			return err
		})
		if err != nil {
			return err
		}
	}
	m.record(s, "wide", "records", 1)
	return nil
}

// stream sends count records, which each producer spaces by interval, and returns how long each took to reach a consumer.
func (m *meter) stream(ctx context.Context, s *subject, t topic, count int, interval time.Duration) (took []time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	var clients []*kgo.Client
	defer func() {
		for _, client := range clients {
			client.Close()
		}
	}()
	for i := range 1 + clientProducers {
		options := []kgo.Opt{
			kgo.SeedBrokers(s.addresses()...), kgo.DefaultProduceTopic(t.name),
			kgo.ProducerLinger(time.Millisecond), kgo.ProducerBatchCompression(kgo.NoCompression()),
		}
		if i == 0 {
			options = append(options, kgo.ConsumeTopics(t.name))
		}
		client, err := kgo.NewClient(options...)
		if err != nil {
			return nil, err
		}
		clients = append(clients, client)
	}
	// A first record from each keeps connecting, and asking for metadata, out of the figures.
	consumer, producers, epoch := clients[0], clients[1:], time.Now()
	if _, err := deliver(ctx, consumer, producers, epoch, 1, 0); err != nil {
		return nil, err
	}
	cpuBefore, start := s.cpu(), time.Now()
	took, err = deliver(ctx, consumer, producers, epoch, count/clientProducers, interval)
	m.work, m.wall, m.cpu = m.work+int64(len(took)), m.wall+time.Since(start), m.cpu+s.cpu()-cpuBefore
	return took, err
}

// deliver has each producer send count records. A value starts with when it was sent, counted from epoch.
func deliver(ctx context.Context, consumer *kgo.Client, producers []*kgo.Client, epoch time.Time, count int, interval time.Duration) ([]time.Duration, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running errgroup.Group
	start := time.Now()
	for p, producer := range producers {
		running.Go(func() error {
			promise := func(_ *kgo.Record, err error) {
				if err != nil {
					fail(err)
				}
			}
			for i := 0; i < count && ctx.Err() == nil; i++ {
				number := i*len(producers) + p
				time.Sleep(time.Until(start.Add(interval * time.Duration(number) / clientProducers)))
				value := make([]byte, clientRecordBytes)
				binary.BigEndian.PutUint64(value, uint64(time.Since(epoch)))
				binary.BigEndian.PutUint64(value[8:], uint64(number))
				producer.Produce(ctx, &kgo.Record{Key: value[8:16], Value: value}, promise)
			}
			return producer.Flush(ctx)
		})
	}
	took := make([]time.Duration, 0, count*len(producers))
	for len(took) < cap(took) && ctx.Err() == nil {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			fail(err)
		}
		now := time.Since(epoch)
		for record := range fetches.RecordsAll() {
			if len(record.Value) == clientRecordBytes { // The topic's first writes are shorter.
				took = append(took, now-time.Duration(binary.BigEndian.Uint64(record.Value)))
			}
		}
	}
	_ = running.Wait() // Its errors are those of ctx.
	return took, context.Cause(ctx)
}
