package kafkatools

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

type (
	move     = kmsg.ListPartitionReassignmentsResponseTopicPartition
	eligible = kmsg.DescribeTopicPartitionsResponseTopicPartition
)

func partitionFilters() []string {
	return []string{"under-replicated-partitions", "unavailable-partitions", "under-min-isr-partitions", "at-min-isr-partitions"}
}

func (t *topicsTool) describe(ctx context.Context, c *client.Client, chosen kadm.TopicDetails) error {
	configs, err := c.Configs(ctx, kmsg.ConfigResourceTypeTopic, chosen.Names()...)
	if err != nil {
		return err
	}
	moves, err := c.Moves(ctx)
	if err != nil && !errors.Is(err, kerr.ClusterAuthorizationFailed) {
		return err
	}
	leaders := eligibleLeaders(ctx, c, chosen.Names())
	for _, topic := range chosen.Sorted() {
		settings, minISR := changedSettings(configs[topic.Topic])
		onlyChanged := t.Changed("topics-with-overrides")
		if len(t.given(partitionFilters()...)) == 0 && (!onlyChanged || len(settings) > 0) {
			t.printf("Topic: %s\tTopicId: %s\tPartitionCount: %d\tReplicationFactor: %d\tConfigs: %s\n", topic.Topic, topicID(topic),
				len(topic.Partitions), replicationFactor(topic.Partitions[0], moves), strings.Join(settings, ","))
		}
		for _, p := range topic.Partitions.Sorted() {
			if !onlyChanged && t.shows(p, replicationFactor(p, moves), minISR) {
				t.printPartition(p, moves, leaders)
			}
		}
	}
	return nil
}

func changedSettings(configs []client.Config) (settings []string, minISR int) {
	for _, config := range configs {
		if config.Source != kmsg.ConfigSourceDefaultConfig {
			settings = append(settings, config.Name+"="+orNull(config.Value))
		}
		if config.Name == "min.insync.replicas" {
			minISR, _ = strconv.Atoi(client.Text(config.Value)) // a broker has checked it
		}
	}
	return settings, minISR
}

// replicationFactor does not count the replicas that a move is adding.
func replicationFactor(p kadm.PartitionDetail, moves map[client.Partition]move) int {
	adding := moves[client.Partition{Topic: p.Topic, Index: p.Partition}].AddingReplicas
	return len(slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return slices.Contains(adding, id) }))
}

func (t *topicsTool) shows(p kadm.PartitionDetail, replicas, minISR int) bool {
	return len(t.given(partitionFilters()...)) == 0 ||
		t.Changed("under-replicated-partitions") && len(p.ISR) < replicas ||
		t.Changed("unavailable-partitions") && p.Leader < 0 ||
		t.Changed("under-min-isr-partitions") && (p.Leader < 0 || len(p.ISR) < minISR) ||
		t.Changed("at-min-isr-partitions") && len(p.ISR) == minISR
}

func (t *topicsTool) printPartition(p kadm.PartitionDetail, moves map[client.Partition]move, leaders map[client.Partition]eligible) {
	name, leader := client.Partition{Topic: p.Topic, Index: p.Partition}, "none"
	if p.Leader >= 0 {
		leader = strconv.Itoa(int(p.Leader))
	}
	t.printf("\tTopic: %s\tPartition: %d\tLeader: %s\tReplicas: %s\tIsr: %s", p.Topic, p.Partition, leader, client.JoinIDs(p.Replicas), client.JoinIDs(p.ISR))
	if m, ok := moves[name]; ok {
		t.printf("\tAdding Replicas: %s\tRemoving Replicas: %s", client.JoinIDs(m.AddingReplicas), client.JoinIDs(m.RemovingReplicas))
	}
	if e, ok := leaders[name]; ok {
		t.printf("\tElr: %s\tLastKnownElr: %s\n", client.JoinIDs(e.EligibleLeaderReplicas), client.JoinIDs(e.LastKnownELR))
	} else {
		t.printf("\tElr: N/A\tLastKnownElr: N/A\n")
	}
}

// eligibleLeaders returns what it can: Kafka before 3.8 does not know the request.
func eligibleLeaders(ctx context.Context, c *client.Client, topics []string) map[client.Partition]eligible {
	found := map[client.Partition]eligible{}
	req := kmsg.NewPtrDescribeTopicPartitionsRequest()
	for _, name := range topics {
		req.Topics = append(req.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: name})
	}
	for len(topics) > 0 {
		resp, err := req.RequestWith(ctx, c)
		if err != nil {
			break
		}
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				found[client.Partition{Topic: client.Text(topic.Topic), Index: p.Partition}] = p
			}
		}
		if resp.NextCursor == nil {
			break
		}
		req.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: resp.NextCursor.Topic, Partition: resp.NextCursor.Partition}
	}
	return found
}

// orNull writes a string as Java does.
func orNull(text *string) string {
	if text == nil {
		return "null"
	}
	return *text
}
