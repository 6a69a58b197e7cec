package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"sazava/internal/cli/client"
)

func leaderElection(ctx context.Context, r *run) error {
	properties := r.connection()
	kind := r.String("election-type", "", "preferred or unclean")
	topic := r.String("topic", "", "the topic of one partition")
	index := r.Int32("partition", 0, "that partition")
	path := r.String("path-to-json-file", "", "a `file` such as "+`{"partitions":[{"topic":"a","partition":0}]}`)
	r.Bool("all-topic-partitions", false, "every partition that needs it")
	r.aliases = map[string]string{"admin.config": "command-config"}
	if err := r.parse("Elect the leaders of partitions."); err != nil {
		return err
	}
	scope, err := r.oneOf("choice of partitions", "topic", "all-topic-partitions", "path-to-json-file")
	if err := cmp.Or(err, r.needs("topic", "partition"), r.needs("partition", "topic")); err != nil {
		return err
	}
	if *kind = strings.ToUpper(*kind); *kind != "PREFERRED" && *kind != "UNCLEAN" {
		return errors.New("--election-type must be preferred or unclean")
	}
	var partitions []client.Partition
	switch scope {
	case "topic":
		partitions = []client.Partition{{Topic: *topic, Index: *index}}
	case "path-to-json-file":
		entries, err := readPartitions(*path)
		if err != nil {
			return err
		}
		partitions = append([]client.Partition{}, client.SortedPartitions(entries)...) // An empty list must not mean all.
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		election, err := c.Elect(ctx, *kind == "UNCLEAN", partitions)
		if len(election.Elected) > 0 {
			r.printf("Successfully completed leader election (%s) for partitions %s\n", *kind, client.JoinPartitions(election.Elected, ", "))
		}
		if len(election.NotNeeded) > 0 {
			r.printf("Valid replica already elected for partitions %s\n", client.JoinPartitions(election.NotNeeded, ", "))
		}
		for _, p := range client.SortedPartitions(election.Failed) {
			r.printf("Error completing leader election (%s) for partition: %v: %s\n", *kind, p, exception(election.Failed[p]))
			err = fmt.Errorf("%d replica(s) could not be elected", len(election.Failed))
		}
		return err
	})
}
