package main

import (
	"context"
	"errors"
	"log"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	failoverMedian = "kill -9 until the node's partitions have each taken a write, median, s"
	failoverWorst  = "the same, worst, s"
)

// failover kills each node in turn, so that one of them is the controller and one leads the metadata quorum.
func failover(ctx context.Context, s *subject) error {
	const ledByEach = 10
	t, err := s.createTopic(ctx, "failover", int32(ledByEach*s.scale*len(s.addresses())))
	if err != nil {
		return err
	}
	var gaps []float64
	for victim, address := range s.addresses() {
		if err := s.awaitBalance(ctx, t); err != nil {
			return err
		}
		orphans := make(map[int32]bool)
		for p, leader := range t.leaders {
			if leader == address {
				orphans[int32(p)] = true
			}
		}
		start := time.Now()
		if err := s.kill(victim); err != nil {
			return err
		}
		survivor := s.addresses()[(victim+1)%len(s.addresses())]
		if _, err := writeToEach(ctx, survivor, t.name, orphans); err != nil {
			return err
		}
		gaps = append(gaps, time.Since(start).Seconds())
		log.Printf("  node %d: %.2f s", victim+1, gaps[victim])
		if err := s.restart(victim); err != nil {
			return err
		}
	}
	s.record(failoverMedian, median(gaps))
	s.record(failoverWorst, slices.Max(gaps))
	return nil
}

// awaitBalance waits until every node knows that all replicas are in sync and
// that the first leaders are back, and then lets the cluster rest.
func (s *subject) awaitBalance(ctx context.Context, t topic) error {
	for _, via := range s.addresses() {
		err := retry(ctx, "wait for a full ISR under the preferred leaders", func(ctx context.Context) error {
			now, inSync, err := describe(ctx, via, t.name)
			if err != nil || inSync && slices.Equal(now.leaders, t.leaders) {
				return err
			}
			if inSync {
				_, err = ask(ctx, via, (&kmsg.ElectLeadersRequest{Version: 2, TimeoutMillis: 30_000}).RequestWith)
			}
			time.Sleep(memberPause)
			return errors.Join(errors.New("not yet"), err)
		})
		if err != nil {
			return err
		}
	}
	time.Sleep(restTime)
	return nil
}
