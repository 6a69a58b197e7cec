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

// A subject is a running cluster and what has been measured of it.
type subject struct {
	product
	samples
	cluster    *cluster.Cluster
	readyAfter time.Duration
	wantLoad   *regexp.Regexp
	topicsMade int
	// topicConfigs, as key=value, are those of the topics that are made from now on.
	topicConfigs []string
	sequences    map[shape][][]byte
	secure       *secureListener
	// pass gives the other contenders a turn, and reports whether to go on.
	pass func() bool
	// readErr is the first failure to read a figure of a process.
	readErr error
}

func launch(ctx context.Context, p product, nodes int, wantLoad *regexp.Regexp) (*subject, error) {
	serve, err := p.serve()
	if err != nil {
		return nil, err
	}
	c, err := cluster.New(cluster.Config{Brokers: nodes, Serve: serve, Settings: append([]string{
		"log.segment.delete.delay.ms=0", "min.insync.replicas=" + strconv.Itoa(min(nodes, 2)),
	}, p.settings...)})
	if err != nil {
		return nil, err
	}
	s := &subject{product: p, samples: samples{product: p.name}, cluster: c, wantLoad: wantLoad, sequences: make(map[shape][][]byte)}
	switch p.kind {
	case kafkaKind:
		err = s.formatKafka(ctx)
	case sazavaKind:
		err = s.openHTTP()
	}
	if start := time.Now(); err == nil && p.kind != diskKind {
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

func (s *subject) close() error {
	return errors.Join(s.readErr, s.cluster.Crashed(), s.cluster.Close())
}

func (s *subject) addresses() []string    { return s.cluster.Seeds() }
func (s *subject) kill(node int) error    { return s.cluster.Nodes[node].Kill() }
func (s *subject) restart(node int) error { return s.cluster.Nodes[node].Start() }

func (s *subject) restartWith(ctx context.Context, settings ...string) error {
	node := s.cluster.Nodes[0]
	if err := node.Stop(ctx); !s.stoppedCleanly(err) {
		return err
	}
	if err := node.Set(settings...); err != nil {
		return err
	}
	return s.cluster.Start(ctx)
}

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
