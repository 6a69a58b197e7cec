package kafkatools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

const (
	leaderRate       = "leader.replication.throttled.rate"
	followerRate     = "follower.replication.throttled.rate"
	dirRate          = "replica.alter.log.dirs.io.max.bytes.per.second"
	leaderReplicas   = "leader.replication.throttled.replicas"
	followerReplicas = "follower.replication.throttled.replicas"
)

func (t *reassignTool) setThrottles(ctx context.Context, c *client.Client, running kadm.BrokerDetails, current assignments, moves map[client.Partition]move) error {
	if t.throttle < 0 && t.dirThrottle < 0 {
		return nil
	}
	t.printf("Warning: You must run --verify periodically, until the reassignment completes, to ensure the throttle is removed.\n")
	if t.throttle >= 0 {
		sources, copies := sourcesAndCopies(current, t.targets, moves)
		for _, topic := range topicsIn(sources) {
			lists := map[string]string{leaderReplicas: throttledList(topic, sources), followerReplicas: throttledList(topic, copies)}
			if err := c.AlterConfigs(ctx, kmsg.ConfigResourceTypeTopic, topic, lists, nil); err != nil {
				return err
			}
		}
		rates := map[string]string{leaderRate: decimal(t.throttle), followerRate: decimal(t.throttle)}
		if err := alterBrokers(ctx, c, running, slices.Concat(brokersIn(sources), brokersIn(copies)), rates, nil); err != nil {
			return err
		}
		t.printf("The inter-broker throttle limit was set to %d B/s\n", t.throttle)
	}
	if t.dirThrottle >= 0 {
		var ids []int32
		for r := range t.dirs {
			ids = append(ids, r.broker)
		}
		if err := alterBrokers(ctx, c, running, ids, map[string]string{dirRate: decimal(t.dirThrottle)}, nil); err != nil {
			return err
		}
		t.printf("The replica-alter-dir throttle limit was set to %d B/s\n", t.dirThrottle)
	}
	return nil
}

// sourcesAndCopies covers the moves under way too, since a topic's lists are replaced whole.
func sourcesAndCopies(current, targets assignments, moves map[client.Partition]move) (sources, copies assignments) {
	without := func(ids, others []int32) []int32 {
		return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return slices.Contains(others, id) })
	}
	sources, copies = maps.Clone(current), assignments{}
	for p, m := range moves {
		sources[p], copies[p] = without(m.Replicas, m.AddingReplicas), m.AddingReplicas
	}
	for p, target := range targets {
		copies[p] = without(target, sources[p])
	}
	return sources, copies
}

func throttledList(topic string, replicas assignments) string {
	var entries []string
	for p, ids := range replicas {
		for _, id := range ids {
			if p.Topic == topic {
				entries = append(entries, fmt.Sprintf("%d:%d", p.Index, id))
			}
		}
	}
	return strings.Join(distinct(entries), ",")
}

// alterBrokers passes over those that are down, which take no settings.
func alterBrokers(ctx context.Context, c *client.Client, running kadm.BrokerDetails, ids []int32, set map[string]string, remove []string) error {
	for _, id := range running.NodeIDs() {
		if !slices.Contains(ids, id) {
			continue
		}
		if err := c.AlterConfigs(ctx, kmsg.ConfigResourceTypeBroker, decimal(id), set, remove); err != nil {
			return err
		}
	}
	return nil
}

func (t *reassignTool) clearThrottles(ctx context.Context, c *client.Client) error {
	if t.Changed("preserve-throttles") {
		return nil
	}
	running, err := c.Admin.ListBrokers(ctx)
	if err != nil {
		return err
	}
	ids, topics := running.NodeIDs(), topicsIn(t.targets)
	t.printf("Clearing broker-level throttles on broker%s %s\n", plural(len(ids)), client.JoinIDs(ids))
	if err := alterBrokers(ctx, c, running, ids, nil, []string{leaderRate, followerRate, dirRate}); err != nil {
		return err
	}
	t.printf("Clearing topic-level throttles on topic%s %s\n", plural(len(topics)), strings.Join(topics, ","))
	for _, topic := range topics {
		err := c.AlterConfigs(ctx, kmsg.ConfigResourceTypeTopic, topic, nil, []string{leaderReplicas, followerReplicas})
		if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
	}
	return nil
}
