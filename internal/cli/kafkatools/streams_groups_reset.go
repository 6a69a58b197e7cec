package kafkatools

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/cli/client"
)

// internalSuffix ends the names that Kafka Streams gives its own topics.
const internalSuffix = `-(changelog|repartition|subscription-(registration|response)-topic|KTABLE-FK-JOIN-SUBSCRIPTION-(REGISTRATION|RESPONSE)-\d+-topic)$`

// ownTopics returns the internal topics that are named after the group. A topology can call any topic internal, and others may use that one.
func (t *streamsTool) ownTopics(g client.StreamsGroup) []string {
	suffix := regexp.MustCompile(internalSuffix)
	return slices.DeleteFunc(g.InternalTopics(), func(topic string) bool {
		own := strings.HasPrefix(topic, g.Group.Group+"-") && suffix.MatchString(topic)
		if !own {
			t.printf("\nError: The internal topic '%s' is not inferred as internal and thus will not be deleted with the group '%s'.\n", topic, g.Group.Group)
		}
		return !own
	})
}

// deleteTopics passes over those that have gone already.
func deleteTopics(ctx context.Context, c *client.Client, topics []string) (failures error) {
	for _, topic := range topics {
		if err := c.DeleteTopic(ctx, topic); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			failures = errors.Join(failures, fmt.Errorf("%s: %w", topic, err))
		}
	}
	return failures
}

// committedInputs returns the partitions of its source topics for which a group has offsets. It is never nil.
func committedInputs(ctx context.Context, c *client.Client, g client.StreamsGroup) ([]client.Partition, error) {
	committed, err := c.Committed(ctx, g.Group.Group)
	sources := g.Sources()
	return slices.DeleteFunc(append([]client.Partition{}, client.SortedPartitions(committed)...), func(p client.Partition) bool { return !slices.Contains(sources, p.Topic) }), err
}

func (t *streamsTool) deleteInputOffsets(ctx context.Context, c *client.Client, g client.StreamsGroup) error {
	if t.Changed("all-input-topics") {
		partitions, err := committedInputs(ctx, c, g)
		if err != nil {
			return err
		}
		t.topics = nil
		for _, p := range partitions {
			t.topics = append(t.topics, fmt.Sprintf("%s:%d", p.Topic, p.Index))
		}
	}
	return t.deleteOffsets(ctx, c)
}

func (t *streamsTool) reset(ctx context.Context, c *client.Client, groups []client.StreamsGroup) error {
	for _, topic := range t.doomedTopics {
		if !slices.ContainsFunc(groups, func(g client.StreamsGroup) bool { return slices.Contains(g.InternalTopics(), topic) }) {
			return fmt.Errorf("--delete-internal-topic %s: the group has no such internal topic", topic)
		}
	}
	var rows [][]string
	for _, g := range groups {
		planned, err := t.resetGroup(ctx, c, g)
		if err != nil {
			return err
		}
		for _, p := range client.SortedPartitions(planned) {
			rows = append(rows, []string{g.Group.Group, p.Topic, fmt.Sprint(p.Index), fmt.Sprint(planned[p])})
		}
	}
	if !t.Changed("export") {
		t.table([]column{fixed("GROUP", 30), fixed("TOPIC", 30), fixed("PARTITION", 10), fixed("NEW-OFFSET", 15)}, rows)
		return nil
	}
	if t.Changed("group") && len(groups) == 1 {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	defer t.printf("\n")
	return csv.NewWriter(t.out).WriteAll(rows)
}

// resetGroup deletes internal topics only once the new offsets are stored.
func (t *streamsTool) resetGroup(ctx context.Context, c *client.Client, g client.StreamsGroup) (map[client.Partition]int64, error) {
	name := g.Group.Group
	partitions, target, err := t.scope(ctx, c, name)
	if err == nil && t.Changed("all-input-topics") && !t.Changed("from-file") {
		partitions, err = committedInputs(ctx, c, g)
	}
	if err != nil {
		return nil, err
	}
	inputs := g.Inputs()
	if slices.ContainsFunc(partitions, func(p client.Partition) bool { return !slices.Contains(inputs, p.Topic) }) {
		t.printf("\nError: One or more topics are not part of the group '%s'.\n", name)
		return nil, nil
	}
	planned, _, err := c.PlanReset(ctx, name, partitions, target)
	if _, active := errors.AsType[*client.ActiveError](err); active {
		t.printf("\nError: %v\n", err)
		return nil, nil
	}
	if err != nil || !t.Changed("execute") {
		return planned, err
	}
	if err := c.Commit(ctx, name, planned); err != nil {
		return nil, err
	}
	doomed := slices.DeleteFunc(g.InternalTopics(), func(topic string) bool { return !slices.Contains(t.doomedTopics, topic) })
	if t.Changed("delete-all-internal-topics") {
		doomed = t.ownTopics(g)
	}
	return planned, deleteTopics(ctx, c, doomed)
}
