package main

import (
	"context"
	"errors"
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

// Each matches a tool's summary, and captures its count of records and its rate.
var (
	producerSummary = regexp.MustCompile(`(?m)^(\d+) records sent, ([0-9.]+) records/sec.*99\.9th`)
	// The consumer's last column leaves out the time to join the group.
	consumerSummary = regexp.MustCompile(`(?m)^(?:[^,\n]+, ){4}(\d+), .*, ([0-9.]+)$`)
)

// javaTools runs Kafka's two perf tools at their defaults.
func javaTools(ctx context.Context, s *subject) error {
	for run := range javaWarmUpRuns + countedSamples {
		err := s.withTopic(ctx, loadPartitions, func(t topic) error {
			common := []string{"--bootstrap-server", s.addresses()[0], "--topic", t.name, "--num-records", strconv.Itoa(javaRecords)}
			cpuBefore := s.cpu()
			in, err := s.runPerfTool(ctx, "producer", producerSummary, javaRecords, append(common, "--record-size", "1024", "--throughput", "-1"))
			if err != nil {
				return err
			}
			cpu := s.cpu() - cpuBefore
			out, err := s.runPerfTool(ctx, "consumer", consumerSummary, javaRecords, common)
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

func (s *subject) runPerfTool(ctx context.Context, side string, summary *regexp.Regexp, records int, args []string) (float64, error) {
	ctx, cancel := context.WithTimeout(ctx, retryTimeout)
	defer cancel()
	tool := filepath.Join(s.kafkaHome, "bin", "kafka-"+side+"-perf-test.sh")
	output, err := exec.CommandContext(ctx, tool, args...).CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("%s: %w: %s", tool, err, output)
	}
	rate, err := parseRate(string(output), summary, records)
	if err != nil {
		return 0, fmt.Errorf("%s: %w: %s", tool, err, output)
	}
	return rate, nil
}

// parseRate checks the count, since both tools exit with 0 after failed sends or a timeout.
func parseRate(output string, summary *regexp.Regexp, records int) (float64, error) {
	match := summary.FindStringSubmatch(output)
	if match == nil {
		return 0, errors.New("printed no summary")
	}
	// The consumer may count more: each partition has taken one write before the producer's.
	if count, err := strconv.Atoi(match[1]); err != nil || count < records {
		return 0, fmt.Errorf("handled %s of %d records", match[1], records)
	}
	return strconv.ParseFloat(match[2], 64)
}
