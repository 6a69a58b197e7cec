package main

import (
	"context"
	"fmt"
	"os/exec"
	"time"
)

const (
	adoptedPartitions = 1000
	adoptedBytes      = 1_000_000_000

	adoptionAfterStop = "after a clean stop, until each partition has taken a write"
	adoptionAfterKill = "after kill -9, until each partition has taken a write"
)

// afterKafka has Kafka fill both directories. The contender that has a binary starts that on its own.
func afterKafka(sazava product) []product {
	products := besideKafka(sazava)
	if len(products) > 1 {
		products[0].kind = kafkaKind
	}
	return products
}

// adoption sets Sazava's first start on Kafka's directory against Kafka's own restart.
func adoption(ctx context.Context, s *subject) error {
	if s.kafkaHome == "" {
		s.skipped = append(s.skipped, adoptionAfterStop+wallTime, adoptionAfterKill+wallTime)
		return nil
	}
	t, err := s.createTopic(ctx, "adopted", adoptedPartitions)
	if err == nil {
		_, _, err = s.produceTo(ctx, t, adoptedBytes)
	}
	for _, measure := range []string{adoptionAfterKill, adoptionAfterStop} {
		if err == nil {
			err = s.succeedKafka(ctx, t, measure)
		}
	}
	return err
}

// succeedKafka begins and ends with Kafka running.
func (s *subject) succeedKafka(ctx context.Context, t topic, measure string) error {
	node := s.cluster.Nodes[0]
	if measure == adoptionAfterKill {
		if err := node.Kill(); err != nil {
			return err
		}
	} else if err := node.Stop(ctx); !s.stoppedCleanly(err) {
		return err
	}
	startAndWrite := func(p product) error {
		serve, err := p.serve()
		if err != nil {
			return err
		}
		node.UseServe(serve...)
		if err := node.Start(); err != nil {
			return err
		}
		_, err = writeEverywhere(ctx, node.Address, t.name, adoptedPartitions)
		return err
	}
	successor, start := s.product, time.Now()
	if s.binary != "" {
		successor.kind = sazavaKind
	}
	if err := startAndWrite(successor); err != nil {
		return err
	}
	s.record(measure+wallTime, time.Since(start).Seconds())
	s.record(measure+cpuTime, s.cpu().Seconds())
	if s.binary == "" {
		return nil
	}
	if err := node.Stop(ctx); err != nil {
		return err
	}
	if output, err := exec.CommandContext(ctx, s.binary, "adopt", "--undo", node.SettingsFile()).CombinedOutput(); err != nil {
		return fmt.Errorf("undo: %w: %s", err, output)
	}
	return startAndWrite(s.product)
}
