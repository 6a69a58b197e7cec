package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

const (
	javaLoad    = "java"
	javaRecords = 600_000
	// javaWarmUpRuns come before the runs that count.
	javaWarmUpRuns = 3
)

var (
	producerRate = regexp.MustCompile(`records sent, ([0-9.]+) records/sec.*99\.9th`)
	// The consumer's last column leaves out the time to join the group.
	consumerRate = regexp.MustCompile(`(?m), ([0-9.]+)$`)
)

// javaTools runs Kafka's two perf tools at their defaults.
func javaTools(ctx context.Context, s *subject) error {
	for run := range javaWarmUpRuns + countedSamples {
		err := s.withTopic(ctx, loadPartitions, func(t topic) error {
			common := []string{"--bootstrap-server", s.addresses()[0], "--topic", t.name, "--num-records", strconv.Itoa(javaRecords)}
			cpuBefore := s.cpu()
			in, err := s.runPerfTool(ctx, "producer", producerRate, append(common, "--record-size", "1024", "--throughput", "-1"))
			if err != nil {
				return err
			}
			cpu := s.cpu() - cpuBefore
			out, err := s.runPerfTool(ctx, "consumer", consumerRate, common)
			if run >= javaWarmUpRuns {
				s.record("Java producer, records a second", in)
				s.record("Java producer, records a broker CPU-second", javaRecords/cpu.Seconds())
				s.record("Java consumer, records a second", out)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *subject) runPerfTool(ctx context.Context, side string, rate *regexp.Regexp, args []string) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	tool := filepath.Join(s.kafkaHome, "bin", "kafka-"+side+"-perf-test.sh")
	output, err := exec.CommandContext(ctx, tool, args...).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%s: %w: %s", tool, err, output)
	}
	match := rate.FindSubmatch(output)
	if match == nil {
		return 0, fmt.Errorf("%s printed no rate: %s", tool, output)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
