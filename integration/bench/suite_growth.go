package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The steps, named by their size in the base run.
const (
	logStart          = "a log of 240 MB: start after a clean stop, ms"
	logRead           = "a log of 240 MB: read by that start, MB"
	logSeek           = "a log of 240 MB: fetch at a random offset, ms"
	connectionsStep   = "1,000 connections: open, and write 20 times on each"
	groupsStep        = "100 groups: join, and commit 50 times in each"
	partitionsStep    = "5,000 partitions: create and write"
	partitionsRestart = "5,000 partitions: start after kill -9 and write"
	wallTime, cpuTime = ", s", ", broker CPU-seconds"
)

const growthScale = 10

func growthTargets() map[string]target {
	linear := atMost(growthScale)
	all := map[string]target{
		logStart: linear.of("log"),
		logSeek:  linear.of("log"),
		// A start that read even a thousandth of the larger log would break this.
		logRead: under(2).of("log"),
	}
	for step, load := range map[string]string{
		connectionsStep: "connections", groupsStep: "groups", partitionsStep: "partitions", partitionsRestart: "partitions",
	} {
		all[step+wallTime], all[step+cpuTime] = linear.of(load), linear.of(load)
	}
	return all
}

// growth measures what must cost no more than ten times as much at ten times the size.
func growth(ctx context.Context, s *subject) error {
	for _, l := range s.wanted([]load{{"log", growLog}, {"connections", growConnections}, {"groups", growGroups}, {"partitions", growPartitions}}) {
		// In a fresh process, a step cannot hide its memory in what the last one freed.
		err := s.restartWith(ctx)
		if err == nil {
			err = l.run(ctx, s)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", l.name, err)
		}
	}
	return nil
}

// recordCost notes the time, CPU and memory that work takes.
func (s *subject) recordCost(what string, work func() error) error {
	resident, cpu, start := s.residentMiB(), s.cpu(), time.Now()
	err := work()
	s.record(what+wallTime, time.Since(start).Seconds())
	s.record(what+cpuTime, (s.cpu() - cpu).Seconds())
	s.record(what+", resident MiB added", s.residentMiB()-resident)
	return err
}

func growPartitions(ctx context.Context, s *subject) error {
	const perTopic = 5000
	eachTopic := func(do func(topic string) (topic, error)) func() error {
		return func() (err error) {
			for i := 0; i < s.scale && err == nil; i++ {
				_, err = do(fmt.Sprint("many-", i))
			}
			return err
		}
	}
	err := s.recordCost(partitionsStep, eachTopic(func(t string) (topic, error) { return s.createTopic(ctx, t, perTopic) }))
	if err != nil {
		return err
	}
	if err := s.kill(0); err != nil {
		return err
	}
	start := time.Now()
	if err := s.restart(0); err != nil {
		return err
	}
	err = eachTopic(func(t string) (topic, error) { return writeEverywhere(ctx, s.addresses()[0], t, perTopic) })()
	s.record(partitionsRestart+wallTime, time.Since(start).Seconds())
	s.record(partitionsRestart+cpuTime, s.cpu().Seconds())
	return err
}

func growConnections(ctx context.Context, s *subject) error {
	const writesEach = 20
	return s.withTopic(ctx, loadPartitions, func(t topic) error {
		ctx, hangUp := context.WithTimeout(ctx, retryTimeout)
		defer hangUp()
		batch := plainBatch(shape{records: 1, valueBytes: 100})
		return s.recordCost(connectionsStep, func() (err error) {
			conns := make([]*conn, 1000*s.scale)
			for i := 0; i < writesEach*len(conns) && err == nil; i++ {
				c := &conns[i%len(conns)]
				if *c == nil {
					if *c, err = dial(ctx, t.leaders[0]); err != nil {
						return err
					}
				}
				_, err = produce(*c, produceHead(produceRequest(t.name, batch, int32(i%loadPartitions))), [][]byte{batch}, time.Now().Add(retryTimeout))
			}
			return err
		})
	})
}

func growGroups(ctx context.Context, s *subject) error {
	return s.withTopic(ctx, loadPartitions, func(t topic) error {
		// The first makes the coordinator's topic, which is no part of a group's cost.
		for i := range loadPartitions * 10 {
			if err := retry(ctx, "form a first group", func(ctx context.Context) error { return s.formGroup(ctx, t, fmt.Sprint("first-", i)) }); err != nil {
				return err
			}
		}
		return s.recordCost(groupsStep, func() (err error) {
			for i := 0; i < 100*s.scale && err == nil; i++ {
				err = s.formGroup(ctx, t, fmt.Sprint("group-", i))
			}
			return err
		})
	})
}

func (s *subject) formGroup(ctx context.Context, t topic, group string) error {
	const commits = 50
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	coordinator, err := s.findCoordinator(ctx, groupCoordinator, group)
	if err != nil {
		return err
	}
	c, err := dial(ctx, coordinator)
	if err != nil {
		return err
	}
	defer c.close()
	joined, err := (&kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: group, MemberID: "member", RebalanceTimeoutMillis: 300_000,
		SubscribedTopicNames: []string{t.name}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}).RequestWith(ctx, c)
	if err != nil {
		return err
	}
	err = kerr.ErrorForCode(joined.ErrorCode)
	for offset := int64(0); offset < commits && err == nil; offset++ {
		err = commitError((&kmsg.OffsetCommitRequest{
			Version: 9, Group: group, MemberID: "member", Generation: joined.MemberEpoch, Topics: []kmsg.OffsetCommitRequestTopic{
				{Topic: t.name, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}},
			},
		}).RequestWith(ctx, c))
	}
	return err
}

func growLog(ctx context.Context, s *subject) error {
	of := shape{records: 16, valueBytes: 1000}
	batches := s.scale * burstBytes / of.bytes()
	return s.withTopic(ctx, 1, func(t topic) error {
		if err := fill(ctx, t, of, batches); err != nil {
			return err
		}
		if err := s.cluster.Nodes[0].Stop(ctx); err != nil {
			return err
		}
		start := time.Now()
		if err := s.cluster.Start(ctx); err != nil {
			return err
		}
		s.record(logStart, milliseconds(time.Since(start)))
		s.record(logRead, s.readMB())
		took, err := timeSeeks(ctx, t, int64(batches*of.records))
		s.record(logSeek, milliseconds(took))
		return err
	})
}

// fill appends batches to a topic's first partition.
func fill(ctx context.Context, t topic, of shape, count int) error {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	c, err := dial(ctx, t.leaders[0])
	if err != nil {
		return err
	}
	defer c.close()
	batches := make([][]byte, count)
	batches[0] = plainBatch(of)
	for i := range batches {
		batches[i] = batches[0]
	}
	_, err = produce(c, produceHead(produceRequest(t.name, batches[0], 0)), batches, time.Now().Add(retryTimeout))
	return err
}

func timeSeeks(ctx context.Context, t topic, records int64) (mean time.Duration, err error) {
	const seeks = 5000
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	c, err := dial(ctx, t.leaders[0])
	if err != nil {
		return 0, err
	}
	defer c.close()
	random, start := rand.New(rand.NewPCG(1, 2)), time.Now()
	for i := 0; i < seeks && err == nil; i++ {
		req := fetchRequest(t.name, 0, random.Int64N(records))
		req.Topics[0].Partitions[0].PartitionMaxBytes = 1
		if err = c.send(req); err == nil {
			_, _, err = receiveFetch(c)
		}
	}
	return time.Since(start) / seeks, err
}
