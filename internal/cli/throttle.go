package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/controller/balance"
	"sazava/internal/cli/client"
)

const (
	leaderRate       = "leader.replication.throttled.rate"
	followerRate     = "follower.replication.throttled.rate"
	leaderReplicas   = "leader.replication.throttled.replicas"
	followerReplicas = "follower.replication.throttled.replicas"
)

// A throttle remembers the settings that it replaced.
type throttle struct {
	*session
	undo []configChange
}

type configChange struct {
	kind   kmsg.ConfigResourceType
	name   string
	set    map[string]string
	remove []string
}

func (t *throttle) apply(ctx context.Context, wave []balance.Move, rate int64) error {
	ctx, cancel := t.limit(ctx)
	defer cancel()
	sources, copies, involved := map[string][]string{}, map[string][]string{}, map[int32]bool{}
	for _, move := range wave {
		if rate == 0 || len(move.Added()) == 0 {
			continue
		}
		for _, id := range slices.Concat(move.From, move.Added()) {
			side := copies
			if slices.Contains(move.From, id) {
				side = sources
			}
			side[move.Topic], involved[id] = append(side[move.Topic], fmt.Sprintf("%d:%d", move.Index, id)), true
		}
	}
	m, err := t.Metadata(ctx)
	for _, b := range m.Brokers { // one that is down takes no settings
		if err == nil && involved[b.NodeID] {
			err = t.set(ctx, kmsg.ConfigResourceTypeBroker, number(b.NodeID), map[string]string{leaderRate: number(rate), followerRate: number(rate)})
		}
	}
	for topic := range copies {
		if _, exists := m.Topics[topic]; err == nil && exists {
			err = t.set(ctx, kmsg.ConfigResourceTypeTopic, topic,
				map[string]string{leaderReplicas: strings.Join(sources[topic], ","), followerReplicas: strings.Join(copies[topic], ",")})
		}
	}
	return err
}

func (t *throttle) set(ctx context.Context, kind kmsg.ConfigResourceType, name string, values map[string]string) error {
	before, err := t.OwnConfigs(ctx, kind, name)
	if err != nil {
		return err
	}
	undo := configChange{kind: kind, name: name, set: map[string]string{}}
	for key := range values {
		if value, ok := before[key]; ok {
			undo.set[key] = value
		} else {
			undo.remove = append(undo.remove, key)
		}
	}
	t.undo = append(t.undo, undo) // first, since a change that timed out may have been made
	return t.AlterConfigs(ctx, kind, name, values, nil)
}

func (t *throttle) remove(ctx context.Context) error {
	var failures error
	for _, change := range slices.Backward(t.undo) {
		ctx, cancel := t.limit(ctx)
		if err := t.AlterConfigs(ctx, change.kind, change.name, change.set, change.remove); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			failures = errors.Join(failures, fmt.Errorf("%v %s: %w", change.kind, change.name, err))
		}
		cancel()
	}
	return failures
}

func cancelEverything(ctx context.Context, s *session, _ []string) error {
	moves, err := s.Moves(ctx)
	if err != nil {
		return err
	}
	targets := map[client.Partition][]int32{}
	for p := range moves {
		targets[p] = nil
	}
	if err := s.reassign(ctx, targets, nil); err != nil {
		return err
	}
	m, err := s.Metadata(ctx)
	if err != nil {
		return err
	}
	configs, err := s.Configs(ctx, kmsg.ConfigResourceTypeTopic, m.Topics.Names()...)
	if err != nil {
		return err
	}
	t := throttle{session: s}
	for _, b := range m.Brokers {
		t.undo = append(t.undo, configChange{kind: kmsg.ConfigResourceTypeBroker, name: number(b.NodeID), remove: []string{leaderRate, followerRate}})
	}
	lists := []string{leaderReplicas, followerReplicas}
	for topic, settings := range configs {
		if slices.ContainsFunc(settings, func(c client.Config) bool { return slices.Contains(lists, c.Name) && client.Text(c.Value) != "" }) {
			t.undo = append(t.undo, configChange{kind: kmsg.ConfigResourceTypeTopic, name: topic, remove: lists})
		}
	}
	if err := t.remove(ctx); err != nil {
		return err
	}
	return show(s, map[string]int{"cancelled": len(moves)}, func() { s.sayf("Cancelled %s, and removed the throttles.", plural(len(moves), "move")) })
}
