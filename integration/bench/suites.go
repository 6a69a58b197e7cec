package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"
)

// A suite is what is measured on one fresh cluster.
type suite struct {
	name, title string
	nodes       int
	contenders  func(sazava product) []product
	run         func(context.Context, *subject) error
}

func suites() []suite {
	return []suite{
		{"one", "One node", 1, besideKafka, oneNode},
		{"three", "Three nodes", 3, besideKafka, threeNodes},
		{"syncing", "Beside a Kafka that syncs", 1, besideSyncingKafka, wideOnly},
		{"disk", "Beside the disk", 1, besideDisk, bulk},
		{"caching-one", "One node, with write.caching", 1, cachingBesideKafka, oneNode},
		{"caching-three", "Three nodes, with write.caching", 3, cachingBesideKafka, threeNodes},
		{"share", "Share groups", 1, besideSharingKafka, shareConsumers},
		{"many", "5,000 partitions", 1, besideKafka, manyPartitions},
		{"adoption", "Starting on Kafka's directory of 1,000 partitions and 1 GB", 1, afterKafka, adoption},
		{"failover", "Failover", 3, besideKafka, failover},
		{"tls", "Over TLS, with write.caching", 1, cachingBesideKafka, overTLS},
		{"acls", "Under ACLs", 1, alone, underACLs},
		{"bare", "Distance from a bare server", 1, besideBare, produceOnly},
		{"led", "Failover by partitions led", 3, besideItself("3,000", 300, "10", 1), failover},
		{"growth", "Growth", 1, besideItself("Ten times the work", growthScale, "Base", 1), growth},
		{"crowd", "1,000 producers", 1, alone, crowd},
		{"neighbours", "Latency beside other consumers", 1, alone, neighbours},
		{"flood", "Under a flood of bad requests", 1, alone, flood},
		{"tier", "Tiered storage", 1, alone, tiered},
		{"tier-move", "Moving a tiered partition", 2, besideItself("Ten times the history", 10, "Base", 1), tieredMove},
		{"tool", "Command-line tools", 1, besideJavaTool, toolTimes},
	}
}

// A load takes one sample of each of its measures.
type load struct {
	name string
	run  func(context.Context, *subject) error
}

func largeShape() shape { return shape{records: 1000, valueBytes: 1000} }

func produceLoads() []load {
	return []load{
		produceLoad("single", shape{records: 1, valueBytes: 100}),
		produceLoad("16k", shape{records: 16, valueBytes: 1000}),
		produceLoad("zstd", shape{records: 640, valueBytes: 100, compressed: true}),
		produceLoad("1m", largeShape()),
	}
}

func recordLoads() []load {
	return slices.Concat(clientLoads(), produceLoads(), []load{fetchLoad(largeShape()), {"latency", latencyLoad}})
}

// restTime is how long a broker is left alone before its footprint is read.
const restTime = 5 * time.Second

func oneNode(ctx context.Context, s *subject) error {
	s.record("ready, ms", milliseconds(s.readyAfter))
	err := s.withTopic(ctx, loadPartitions, func(topic) error {
		time.Sleep(restTime)
		s.record("resident memory idle, MiB", s.residentMiB())
		return nil
	})
	if err != nil {
		return err
	}
	loads := append(recordLoads(), load{"transactions", transactionsLoad}, load{"offsets", commitsLoad})
	if err := s.runRounds(ctx, s.wanted(loads), 80*time.Second); err != nil {
		return err
	}
	s.record("resident memory after the loads, MiB", s.residentMiB())
	if s.kafkaHome == "" || !s.wantLoad.MatchString(javaLoad) {
		s.skipped = append(s.skipped, javaLoad)
		return nil
	}
	return javaTools(ctx, s)
}

func threeNodes(ctx context.Context, s *subject) error {
	if err := s.runRounds(ctx, s.wanted(recordLoads()), 3*time.Minute); err != nil {
		return err
	}
	return s.checkNeverShrank(ctx)
}

func wideOnly(ctx context.Context, s *subject) error {
	return s.runRounds(ctx, s.wanted([]load{{"wide", wideLoad}}), 40*time.Second)
}

func produceOnly(ctx context.Context, s *subject) error {
	return s.runRounds(ctx, s.wanted(produceLoads()), 0)
}

// wanted returns the loads that -loads asks for, and notes the others as skipped.
func (s *subject) wanted(loads []load) (kept []load) {
	for _, l := range loads {
		if s.wantLoad.MatchString(l.name) {
			kept = append(kept, l)
		} else {
			s.skipped = append(s.skipped, l.name)
		}
	}
	return kept
}

// runRounds repeats the loads to warm up, Kafka for jitTime and Sazava once, and then for the samples that count.
func (s *subject) runRounds(ctx context.Context, loads []load, jitTime time.Duration) error {
	start := time.Now()
	for round, counted := 1, 0; counted < countedSamples && len(loads) > 0; round++ {
		if round > 1 && (s.kind != kafkaKind || time.Since(start) > jitTime) {
			if counted++; !s.pass() {
				return context.Canceled
			}
		}
		log.Printf("  %s, round %d", s.name, round)
		for _, l := range loads {
			if err := s.profiled(ctx, l); err != nil {
				return fmt.Errorf("%s: %w", l.name, err)
			}
		}
	}
	// The others' last round comes before whatever else this one is put through.
	if !s.pass() {
		return context.Canceled
	}
	return nil
}

func manyPartitions(ctx context.Context, s *subject) error {
	const partitions, cpuWindow = 5000, 10 * time.Second
	start := time.Now()
	t, err := s.createTopic(ctx, "many", partitions)
	if err != nil {
		return err
	}
	s.record("create until each has taken a write, s", time.Since(start).Seconds())
	time.Sleep(restTime)
	s.record("CPU at rest, % of a core", s.cpuPercentOver(cpuWindow))
	s.record("resident memory at rest, MiB", s.residentMiB())

	// The restart comes first, so that it has no groups to recover.
	if err := s.kill(0); err != nil {
		return err
	}
	start = time.Now()
	if err := s.restart(0); err != nil {
		return err
	}
	if _, err := writeEverywhere(ctx, s.addresses()[0], t.name, partitions); err != nil {
		return err
	}
	s.record("start after kill -9 until each has taken a write, s", time.Since(start).Seconds())

	for i := range 1 + countedSamples {
		took, err := settleGroup(ctx, s, t, fmt.Sprint("crowd-", i))
		if err != nil {
			return err
		}
		s.record("a group of 500 members settles, s", took.Seconds())
	}
	return nil
}
