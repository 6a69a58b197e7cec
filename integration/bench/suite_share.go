package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	shareRecords = 1_000_000
	// shareWarmUpRuns are Kafka's. Its first run is several times dearer than its fifth.
	shareWarmUpRuns = 5
)

// shareSummary captures the count of records, and the milliseconds that fetching them took.
var shareSummary = regexp.MustCompile(`(?m)^(?:[^,\n]+, ){5}(\d+), (\d+)$`)

func shareConsumerCounts() []int { return []int{1, 8} }

func shareLoad(consumers int) string { return fmt.Sprint("share-", consumers) }

// besideSharingKafka spares Kafka its waits for three brokers and for a second heartbeat. Sazava keeps its defaults.
func besideSharingKafka(sazava product) []product {
	products := besideKafka(sazava)
	if len(products) > 1 {
		products[1].settings = []string{
			"share.coordinator.state.topic.replication.factor=1", "share.coordinator.state.topic.min.isr=1", "group.share.assignment.interval.ms=0",
		}
	}
	return products
}

func shareTargets() map[string]target {
	all := map[string]target{}
	for _, consumers := range shareConsumerCounts() {
		name := shareLoad(consumers)
		all[name+", records a second"] = atLeast(1).of(name)
		all[name+", records a broker CPU-second"] = atLeast(3).of(name)
	}
	return all
}

// shareConsumers has Kafka's perf tool read one partition again and again, each time as a new group.
func shareConsumers(ctx context.Context, s *subject) error {
	var counts []int
	for _, consumers := range shareConsumerCounts() {
		if name := shareLoad(consumers); s.kafkaHome != "" && s.wantLoad.MatchString(name) {
			counts = append(counts, consumers)
		} else {
			s.skipped = append(s.skipped, name)
		}
	}
	if len(counts) == 0 {
		return nil
	}
	warmUp := 1
	if s.kind == kafkaKind {
		warmUp = shareWarmUpRuns
	}
	return s.withTopic(ctx, 1, func(t topic) error {
		common := []string{"--bootstrap-server", s.addresses()[0], "--topic", t.name, "--num-records", strconv.Itoa(shareRecords)}
		_, err := s.runPerfTool(ctx, "producer", producerSummary, shareRecords, append(common, "--record-size", "100", "--throughput", "-1"))
		for run := 0; run < warmUp+countedSamples && err == nil; run++ {
			if run >= warmUp && !s.pass() {
				return context.Canceled
			}
			for _, consumers := range counts {
				err = errors.Join(err, s.shareOnce(ctx, t, fmt.Sprintf("queue-%d-%d", run, consumers), consumers, run >= warmUp, common))
			}
		}
		return err
	})
}

func (s *subject) shareOnce(ctx context.Context, t topic, group string, consumers int, counted bool, args []string) error {
	if err := retry(ctx, "resetting "+group, func(ctx context.Context) error { return s.resetShareGroup(ctx, group, t) }); err != nil {
		return err
	}
	cpuBefore := s.cpu()
	// The tool's timeout bounds its whole run.
	millis, err := s.runPerfTool(ctx, "share-consumer", shareSummary, shareRecords,
		append(args, "--group", group, "--threads", strconv.Itoa(consumers), "--timeout", strconv.FormatInt(retryTimeout.Milliseconds(), 10)))
	if cpu := s.cpu() - cpuBefore; err == nil && counted {
		s.record(shareLoad(consumers)+", records a second", shareRecords*1000/millis)
		s.record(shareLoad(consumers)+", records a broker CPU-second", shareRecords/cpu.Seconds())
	}
	return err
}

func (s *subject) resetShareGroup(ctx context.Context, group string, t topic) error {
	coordinator, err := s.findCoordinator(ctx, 0, group)
	if err != nil {
		return err
	}
	req := &kmsg.AlterShareGroupOffsetsRequest{GroupID: group, Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{
		{Topic: t.name, Partitions: []kmsg.AlterShareGroupOffsetsRequestTopicPartition{{}}},
	}}
	resp, err := ask(ctx, coordinator, req.RequestWith)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err == nil {
		err = kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	}
	return err
}
