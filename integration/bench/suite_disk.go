package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

const (
	longRunBytes = 8_000_000_000
	longRun      = "long"
	longRunRate  = "8 GB with no deletion, MB a second"
	longRunStall = "8 GB with no deletion, worst stall, ms"
)

func besideDisk(sazava product) []product {
	return []product{sazava, {name: "The disk", kind: diskKind, scale: 1}}
}

// bulk sets large batches against the rate at which the disk takes the same writes, synced.
func bulk(ctx context.Context, s *subject) error {
	burst, write := produceLoad("1m", largeShape()), s.produceAtLength
	if s.kind == diskKind {
		burst.run, write = diskBursts, s.writeFiles
	}
	if err := s.runRounds(ctx, s.wanted([]load{burst}), 0); err != nil {
		return err
	}
	if !s.wantLoad.MatchString(longRun) {
		s.skipped = append(s.skipped, longRun)
		return nil
	}
	took, stall, err := write(ctx, longRunBytes)
	s.record(longRunRate, longRunBytes/megabyte/took.Seconds())
	s.record(longRunStall, milliseconds(stall))
	return err
}

func diskBursts(ctx context.Context, s *subject) error {
	var m meter
	for m.left() > 0 {
		took, _, err := s.writeFiles(ctx, burstBytes)
		if err != nil {
			return err
		}
		m.work, m.wall = m.work+burstBytes, m.wall+took
	}
	s.record("1m, MB a second", float64(m.work)/megabyte/m.wall.Seconds())
	return nil
}

// inEachPartition runs a writer for each, and returns how long they took and the longest wait that one reports.
func inEachPartition(write func(partition int32) (stall time.Duration, err error)) (took, stall time.Duration, err error) {
	var writers errgroup.Group
	stalls, start := make([]time.Duration, loadPartitions), time.Now()
	for p := range int32(loadPartitions) {
		writers.Go(func() (err error) {
			stalls[p], err = write(p)
			return err
		})
	}
	err = writers.Wait()
	return time.Since(start), slices.Max(stalls), err
}

// writeFiles appends as the producers do, and syncs each file once as much as they have in flight is written.
func (s *subject) writeFiles(ctx context.Context, bytes int) (took, stall time.Duration, err error) {
	dir, batch := filepath.Join(s.cluster.Nodes[0].Dir, "files"), plainBatch(largeShape())
	if err := os.Mkdir(dir, 0o755); err != nil {
		return 0, 0, err
	}
	took, stall, err = inEachPartition(func(partition int32) (stall time.Duration, err error) {
		file, err := os.Create(filepath.Join(dir, fmt.Sprint(partition)))
		if err != nil {
			return 0, err
		}
		defer file.Close()
		count, last := bytes/loadPartitions/largeShape().bytes(), time.Now()
		for i := 1; i <= count && err == nil; i++ {
			if _, err = file.Write(batch); err == nil && (i%requestsInFlight == 0 || i == count) {
				err = errors.Join(file.Sync(), ctx.Err())
				stall, last = max(stall, time.Since(last)), time.Now()
			}
		}
		return stall, err
	})
	return took, stall, errors.Join(err, os.RemoveAll(dir))
}

// produceAtLength is the 1m load without its deletions, and so without idempotence: its batches could not all be encoded in advance.
func (s *subject) produceAtLength(ctx context.Context, bytes int) (took, stall time.Duration, err error) {
	err = s.withTopic(ctx, loadPartitions, func(t topic) (err error) {
		took, stall, err = s.produceTo(ctx, t, bytes)
		return err
	})
	return took, stall, err
}

// produceTo spreads bytes over a topic's first partitions.
func (s *subject) produceTo(ctx context.Context, t topic, bytes int) (took, stall time.Duration, err error) {
	batch := plainBatch(largeShape())
	return inEachPartition(func(partition int32) (stall time.Duration, err error) {
		c, err := dial(ctx, t.leaders[partition])
		if err != nil {
			return 0, err
		}
		defer c.close()
		head, resp := produceHead(produceRequest(t.name, batch, partition)), &kmsg.ProduceResponse{Version: produceVersion}
		count, last := bytes/loadPartitions/largeShape().bytes(), time.Now()
		for sent, acked := 0, 0; acked < count && err == nil; acked++ {
			for ; sent < count && sent-acked < requestsInFlight && err == nil; sent++ {
				_, err = (&net.Buffers{head, batch}).WriteTo(c.Conn)
			}
			if err = errors.Join(err, c.receive(resp)); err == nil {
				err = produceError(resp)
			}
			stall, last = max(stall, time.Since(last)), time.Now()
		}
		return stall, err
	})
}
