package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"sazava/integration/internal/cluster"
)

// A product is a broker that can be measured.
type product struct {
	name    string
	isKafka bool
	// binary is Sazava's. kafkaHome holds Kafka's broker and tools, if it is set.
	binary, kafkaHome string
}

// A subject is a running cluster and what has been measured of it.
type subject struct {
	product
	samples
	cluster    *cluster.Cluster
	readyAfter time.Duration
	wantLoad   *regexp.Regexp
	topicsMade int
	sequences  map[shape][][]byte
}

func launch(ctx context.Context, p product, nodes int, wantLoad *regexp.Regexp) (*subject, error) {
	serve := []string{filepath.Join(p.kafkaHome, "bin", "kafka-server-start.sh")}
	if !p.isKafka {
		binary, err := filepath.Abs(p.binary)
		if err != nil {
			return nil, err
		}
		serve = []string{binary, "serve"}
	}
	c, err := cluster.New(cluster.Config{Brokers: nodes, Serve: serve, Settings: []string{
		"log.segment.delete.delay.ms=0", "min.insync.replicas=" + strconv.Itoa(min(nodes, 2)),
	}})
	if err != nil {
		return nil, err
	}
	s := &subject{product: p, samples: samples{product: p.name}, cluster: c, wantLoad: wantLoad, sequences: make(map[shape][][]byte)}
	if p.isKafka {
		err = s.formatKafka(ctx)
	}
	if start := time.Now(); err == nil {
		err = c.Start(ctx)
		s.readyAfter = time.Since(start)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return s, nil
}

// formatKafka is not counted towards Kafka's time to start.
func (s *subject) formatKafka(ctx context.Context) error {
	for _, node := range s.cluster.Nodes {
		tool := filepath.Join(s.kafkaHome, "bin", "kafka-storage.sh")
		if output, err := exec.CommandContext(ctx, tool, "format", "-t", "c2F6YXZhLWJlbmNobWFyaw", "-c", node.SettingsFile()).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", tool, err, output)
		}
	}
	return nil
}

func (s *subject) close() error           { return errors.Join(s.cluster.Crashed(), s.cluster.Close()) }
func (s *subject) addresses() []string    { return s.cluster.Seeds() }
func (s *subject) kill(node int) error    { return s.cluster.Nodes[node].Kill() }
func (s *subject) restart(node int) error { return s.cluster.Nodes[node].Start() }

func (s *subject) checkFilesGone(topic string) error {
	for _, node := range s.cluster.Nodes {
		entries, err := os.ReadDir(node.DataDir())
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), topic+"-") || strings.HasSuffix(entry.Name(), "-delete") {
				return fmt.Errorf("%s is still there", entry.Name())
			}
		}
	}
	return nil
}

// The fields of /proc/PID/stat, counted from 1, and the unit of its times.
const (
	userTimeField, systemTimeField, residentPagesField = 14, 15, 24
	clockTick                                          = 10 * time.Millisecond
)

// cpu returns the user and system time of all broker processes so far.
func (s *subject) cpu() time.Duration {
	return time.Duration(s.sumStat(userTimeField, systemTimeField)) * clockTick
}

func (s *subject) residentMiB() float64 {
	return float64(s.sumStat(residentPagesField)*int64(os.Getpagesize())) / (1 << 20)
}

// sumStat counts nothing for a process that has gone, which close reports as a crash.
func (s *subject) sumStat(fields ...int) (sum int64) {
	for _, node := range s.cluster.Nodes {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", node.PID()))
		if err != nil {
			continue
		}
		values := strings.Fields(string(text))
		for _, field := range fields {
			value, _ := strconv.ParseInt(values[field-1], 10, 64)
			sum += value
		}
	}
	return sum
}
