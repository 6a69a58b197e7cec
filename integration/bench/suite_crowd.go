package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const crowdPeak = "peak resident memory, MiB"

// crowd has 1,000 connections write at once, as fast as they can.
func crowd(ctx context.Context, s *subject) error {
	const producers = 1000
	for _, l := range []struct {
		name    string
		of      shape
		batches int
	}{
		{"16k", shape{records: 16, valueBytes: 1000}, 60},
		{"zstd", shape{records: 640, valueBytes: 100, compressed: true}, 20},
		// Memory kept for requests of one size must not add to what the next size takes.
		{"200k", shape{records: 200, valueBytes: 1000}, 2},
		{"400k", shape{records: 400, valueBytes: 1000}, 2},
		{"600k", shape{records: 600, valueBytes: 1000}, 2},
		{"1m", largeShape(), 2},
	} {
		batches := slices.Repeat([][]byte{plainBatch(l.of)}, l.batches)
		err := s.withTopic(ctx, loadPartitions, func(t topic) error {
			var m meter
			// Encoded once for each partition, or the client would hold a copy for each connection.
			var heads [loadPartitions][]byte
			for p := range heads {
				heads[p] = produceHead(produceRequest(t.name, batches[0], int32(p)))
			}
			err := m.burst(ctx, s, slices.Repeat(t.leaders[:1], producers), func(i int32, c *conn) (int, error) {
				return produce(c, heads[i%loadPartitions], batches, time.Now().Add(retryTimeout))
			})
			m.record(s, l.name, "MB", megabyte/float64(l.of.bytes()))
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
	}
	s.record(crowdPeak, s.peakMiB())
	return nil
}
