package kafkatools

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/cli/client"
	"sazava/internal/javaregex"
)

type topicsTool struct {
	*run
	topic, id, assignment string
	partitions            int32
	replicas              int16
	configs               []string
}

func topics(ctx context.Context, r *run) error {
	t := topicsTool{run: r}
	properties := r.connection()
	r.Bool("list", false, "list topics")
	r.Bool("describe", false, "show topics and their partitions")
	r.Bool("create", false, "create a topic")
	r.Bool("alter", false, "add partitions")
	r.Bool("delete", false, "delete topics")
	r.StringVar(&t.topic, "topic", "", "a topic's `name`; except with --create, a regular expression")
	r.StringVar(&t.id, "topic-id", "", "the `id` of the topic to describe")
	r.Int32Var(&t.partitions, "partitions", -1, "the number of partitions")
	r.Int16Var(&t.replicas, "replication-factor", -1, "the number of replicas")
	r.StringVar(&t.assignment, "replica-assignment", "", "the brokers of each partition, as `1:2,2:3`")
	r.StringArrayVar(&t.configs, "config", nil, "a setting of the new topic, as `key=value`")
	r.Bool("if-exists", false, "succeed if there is no such topic")
	r.Bool("if-not-exists", false, "succeed if the topic exists")
	r.Bool("exclude-internal", false, "leave out internal topics")
	r.Bool("topics-with-overrides", false, "describe only topics that have settings")
	r.Bool("under-replicated-partitions", false, "describe only partitions with a replica out of sync")
	r.Bool("unavailable-partitions", false, "describe only partitions with no leader")
	r.Bool("under-min-isr-partitions", false, "describe only partitions below min.insync.replicas")
	r.Bool("at-min-isr-partitions", false, "describe only partitions at min.insync.replicas")
	r.Int32("partition-size-limit-per-response", 0, "has no effect on the output")
	if err := r.parse("Create, list, describe, grow and delete topics."); err != nil {
		return err
	}
	action, err := r.oneOf("action", "list", "describe", "create", "alter", "delete")
	if err := cmp.Or(err, t.check()); err != nil {
		return err
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		err := t.do(ctx, c, action)
		if err != nil {
			r.printf("Error while executing topic command : %v\n", err)
		}
		return err
	})
}

func (t *topicsTool) check() error {
	err := cmp.Or(
		t.needs("create", "topic"), t.needs("alter", "topic"), t.needs("delete", "topic"), t.needs("alter", "partitions"),
		t.needs("config", "create"), t.needs("replication-factor", "create"), t.needs("if-not-exists", "create"),
		t.needs("partitions", "create", "alter"), t.needs("replica-assignment", "create", "alter"),
		t.needs("if-exists", "alter", "delete", "describe"), t.needs("if-exists", "topic", "topic-id"),
		t.needs("exclude-internal", "list", "describe"), t.needs("topics-with-overrides", "describe"),
		t.excludes("topics-with-overrides", partitionFilters()...),
	)
	for _, filter := range partitionFilters() {
		err = cmp.Or(err, t.needs(filter, "describe"))
	}
	if t.Changed("create") {
		err = cmp.Or(err, t.excludes("replica-assignment", "partitions", "replication-factor"))
	}
	return err
}

func (t *topicsTool) do(ctx context.Context, c *client.Client, action string) error {
	assignment, err := parseAssignment(t.assignment)
	if err != nil {
		return err
	}
	if action == "create" {
		return t.create(ctx, c, assignment)
	}
	chosen, err := t.choose(ctx, c)
	switch {
	case err != nil:
		return err
	case action == "list":
		t.printf("%s\n", strings.Join(chosen.Names(), "\n"))
		return nil
	case len(chosen) > 0 || t.Changed("if-exists"):
	case t.id != "":
		return fmt.Errorf("TopicId '%s' does not exist as expected", t.id)
	case t.topic != "":
		return fmt.Errorf("Topic '%s' does not exist as expected", t.topic) //nolint:staticcheck // Kafka's words
	}
	if action == "describe" {
		return t.describe(ctx, c, chosen)
	}
	for _, topic := range chosen.Sorted() {
		if action == "delete" {
			err = c.DeleteTopic(ctx, topic.Topic)
		} else {
			err = c.GrowTopic(ctx, topic.Topic, t.partitions, assignment[min(len(assignment), len(topic.Partitions)):])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *topicsTool) create(ctx context.Context, c *client.Client, assignment [][]int32) error {
	configs := map[string]string{}
	for _, pair := range t.configs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return fmt.Errorf("--config %q is not of the form key=value", pair)
		}
		configs[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	if strings.ContainsAny(t.topic, "._") {
		t.printf("WARNING: Due to limitations in metric names, topics with a period ('.') or underscore ('_') could collide. " +
			"To avoid issues it is best to use either, but not both.\n")
	}
	if t.Changed("partitions") && t.partitions < 1 || t.Changed("replication-factor") && t.replicas < 1 {
		return errors.New("--partitions and --replication-factor must be greater than 0")
	}
	_, err := c.CreateTopic(ctx, client.NewTopic{Name: t.topic, Partitions: t.partitions, Replicas: t.replicas, Assignment: assignment, Configs: configs})
	switch {
	case err == nil:
		t.printf("Created topic %s.\n", t.topic)
	case errors.Is(err, kerr.TopicAlreadyExists) && t.Changed("if-not-exists"):
		return nil
	}
	return err
}

func (t *topicsTool) choose(ctx context.Context, c *client.Client) (kadm.TopicDetails, error) {
	pattern, err := topicPattern(cmp.Or(t.topic, ".*"))
	if err != nil {
		return nil, err
	}
	m, err := c.Metadata(ctx)
	maps.DeleteFunc(m.Topics, func(name string, topic kadm.TopicDetail) bool {
		switch {
		case err != nil || topic.IsInternal && t.Changed("exclude-internal"):
			return true
		case t.id != "" && t.Changed("describe"):
			return topicID(topic) != t.id
		}
		var matches bool
		matches, err = pattern.Match(name)
		// An empty --topic is an unset shell variable, and must not choose every topic.
		return !matches || t.Changed("topic") && t.topic == ""
	})
	return m.Topics, err
}

func topicID(topic kadm.TopicDetail) string { return base64.RawURLEncoding.EncodeToString(topic.ID[:]) }

// topicPattern matches whole names. As in Kafka, a comma means "or", and spaces and outer quotes are dropped.
func topicPattern(text string) (*javaregex.Pattern, error) {
	text = strings.Trim(strings.NewReplacer(",", "|", " ", "").Replace(text), `"'`)
	pattern, err := javaregex.CompileWhole(text)
	if err != nil {
		return nil, fmt.Errorf("%s is an invalid regex: %w", text, err)
	}
	return pattern, nil
}

func parseAssignment(text string) ([][]int32, error) {
	var assignment [][]int32
	for _, partition := range split(text, ",") {
		replicas, err := parseIDs(partition, ":")
		if err != nil {
			return nil, fmt.Errorf("--replica-assignment: %w", err)
		}
		assignment = append(assignment, replicas)
	}
	return assignment, nil
}

func parseIDs(text, separator string) ([]int32, error) {
	var ids []int32
	for _, field := range split(text, separator) {
		id, err := strconv.ParseInt(field, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("%q is not a number", field)
		}
		ids = append(ids, int32(id))
	}
	return ids, nil
}

// split trims the fields, and drops empty ones.
func split(text, separator string) []string {
	var fields []string
	for field := range strings.SplitSeq(text, separator) {
		if field = strings.TrimSpace(field); field != "" {
			fields = append(fields, field)
		}
	}
	return fields
}
