package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strings"

	"golang.org/x/sync/errgroup"

	"sazava/integration/chaos/internal/load"
	"sazava/integration/internal/workload"
)

// roamingTopic has two replicas on three nodes, so the controller moves it off each node that is down, and back.
const roamingTopic, roamingPartitions = "roaming", 3

func (s *site) roams() bool { return s.upgrade == "" && !s.calm && !s.caching }

func roamingSettings() []string {
	return []string{"auto.repair.delay.ms=1500", "auto.balance.enable=true", "auto.balance.interval.ms=1000"}
}

func (s *site) startRoaming(ctx context.Context) (err error) {
	if _, err := s.Command(ctx, "topic", "create", roamingTopic, "-p", fmt.Sprint(roamingPartitions), "-r", "2", "-c", "min.insync.replicas=2"); err != nil {
		return err
	}
	if s.roaming, err = workload.Start(s.Seeds(), roamingTopic, roamingPartitions); err == nil {
		s.onClose(func() error { s.roaming.Close(); return nil })
	}
	return err
}

func (s *site) finishRoaming(ctx context.Context) error {
	if s.roaming == nil {
		return nil
	}
	var repairs, levellings int
	for _, n := range s.Nodes {
		repairs += strings.Count(n.Log(), "rebuilding the replicas")
		levellings += strings.Count(n.Log(), "moving replicas to level")
	}
	log.Printf("the controller began %d repairs and %d levellings, under %d writes", repairs, levellings, s.roaming.Acknowledged())
	return s.roaming.Verify(ctx)
}

// takeVote does not wait, so that a second fault meets the change under way.
func (s strike) takeVote() (func() error, error) {
	change := func(done string, args ...string) error {
		return load.Await(s.ctx, func() error {
			_, err := s.Command(s.ctx, append([]string{"cluster", "voters", "--timeout=10s"}, args...)...)
			if err != nil && strings.Contains(err.Error(), done) {
				return nil
			}
			return err
		})
	}
	id := fmt.Sprint(s.victim.ID)
	var removal errgroup.Group
	removal.Go(func() error { return change("is not a voter", "remove", id) })
	return func() error {
		return errors.Join(removal.Wait(), change("is a voter already", "add", id, s.victim.ControllerAddress))
	}, nil
}
