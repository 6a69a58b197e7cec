package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"sazava/internal/cli/client"
)

type transactionsTool struct {
	*run
	id, pattern      string
	partition        client.Partition
	broker           int32
	age, startOffset int64
	minutes          int32
	producer         client.ProducerState
}

func transactions(ctx context.Context, r *run) error {
	t := transactionsTool{run: r}
	properties := r.connection()
	r.Int64Var(&t.age, "duration-filter", -1, "list: only those that have run for longer, in `ms`")
	r.StringVar(&t.pattern, "transactional-id-pattern", "", "list: a regular `expression` for the ids")
	r.StringVar(&t.id, "transactional-id", "", "the transactional `id`")
	r.StringVar(&t.partition.Topic, "topic", "", "the topic")
	r.Int32Var(&t.partition.Index, "partition", 0, "the partition")
	r.Int32Var(&t.broker, "broker-id", -1, "ask this broker, and not the leaders")
	r.Int32Var(&t.minutes, "max-transaction-timeout", 15, "find-hanging: only those idle for so many `minutes`")
	r.Int64Var(&t.startOffset, "start-offset", -1, "abort: the transaction's first `offset`")
	r.Int64Var(&t.producer.ID, "producer-id", -1, "abort: in place of --start-offset, with the two epochs")
	r.Int32Var(&t.producer.Epoch, "producer-epoch", -1, "abort: the producer's epoch")
	r.Int32Var(&t.producer.CoordinatorEpoch, "coordinator-epoch", -1, "abort: the coordinator's epoch")
	r.aliases = map[string]string{"transactionalId": "transactional-id", "v": "version"}
	action, err := r.subcommand("Show transactions and producers, and end hanging transactions.", map[string][]string{
		"list": {"duration-filter", "transactional-id-pattern"}, "describe": {"transactional-id"}, "forceTerminateTransaction": {"transactional-id"},
		"describe-producers": {"topic", "partition", "broker-id"}, "find-hanging": {"topic", "partition", "broker-id", "max-transaction-timeout"},
		"abort": {"topic", "partition", "start-offset", "producer-id", "producer-epoch", "coordinator-epoch"},
	})
	if err := cmp.Or(err, t.check(action)); err != nil {
		return err
	}
	return r.admin(ctx, properties, map[string]func(context.Context, *client.Client) error{
		"list": t.list, "describe": t.describe, "describe-producers": t.describeProducers, "find-hanging": t.findHanging, "abort": t.abort,
		"forceTerminateTransaction": func(ctx context.Context, c *client.Client) error { return c.Fence(ctx, t.id) },
	}[action])
}

func (t *transactionsTool) check(action string) error {
	switch action {
	case "describe", "forceTerminateTransaction":
		return t.required("transactional-id")
	case "describe-producers":
		return cmp.Or(t.required("topic"), t.needs("topic", "partition"))
	case "abort":
		_, err := t.oneOf("way to name the transaction", "start-offset", "producer-id")
		return cmp.Or(t.required("topic"), t.needs("topic", "partition"), err, t.needs("producer-id", "producer-epoch"), t.needs("producer-id", "coordinator-epoch"))
	case "find-hanging":
		if len(t.given("topic", "broker-id")) == 0 {
			return errors.New("find-hanging needs --topic or --broker-id")
		}
	}
	return t.needs("partition", "topic")
}

func (t *transactionsTool) list(ctx context.Context, c *client.Client) error {
	filter := client.TransactionFilter{RunningFor: &t.age}
	if t.pattern != "" {
		filter.Pattern = &t.pattern
	}
	listed, err := c.Transactions(ctx, filter)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, one := range listed {
		rows = append(rows, []string{one.ID, decimal(one.Coordinator), decimal(one.ProducerID), one.State})
	}
	t.tabbedTable("TransactionalId Coordinator ProducerId TransactionState", rows)
	return nil
}

func orNone(known bool, n int64) string {
	if !known {
		return "None"
	}
	return decimal(n)
}

func (t *transactionsTool) describe(ctx context.Context, c *client.Client) error {
	one, err := c.Transaction(ctx, t.id)
	if err != nil {
		return err
	}
	t.tabbedTable("CoordinatorId TransactionalId ProducerId ProducerEpoch TransactionState TransactionTimeoutMs CurrentTransactionStartTimeMs TransactionDurationMs TopicPartitions",
		[][]string{{
			decimal(one.Coordinator), one.ID, decimal(one.ProducerID), decimal(one.ProducerEpoch), one.State, decimal(one.TimeoutMillis),
			orNone(one.Start >= 0, one.Start), orNone(one.Start >= 0, time.Now().UnixMilli()-one.Start), client.JoinPartitions(one.Partitions, ","),
		}})
	return nil
}

func (t *transactionsTool) describeProducers(ctx context.Context, c *client.Client) error {
	producers, err := c.Producers(ctx, t.broker, []client.Partition{t.partition})
	if err != nil {
		return err
	}
	var rows [][]string
	for _, p := range producers {
		rows = append(rows, []string{
			decimal(p.ID), decimal(p.Epoch), decimal(p.CoordinatorEpoch), decimal(p.LastSequence), decimal(p.LastTimestamp), orNone(p.OpenFrom >= 0, p.OpenFrom),
		})
	}
	t.tabbedTable("ProducerId ProducerEpoch LatestCoordinatorEpoch LastSequence LastTimestamp CurrentTransactionStartOffset", rows)
	return nil
}

func (t *transactionsTool) findHanging(ctx context.Context, c *client.Client) error {
	m, err := c.Metadata(ctx, split(t.partition.Topic, "\n")...)
	if err != nil {
		return err
	}
	partitions := slices.DeleteFunc(client.PartitionsOf(m.Topics), func(p client.Partition) bool {
		return t.broker >= 0 && !slices.Contains(m.Topics[p.Topic].Partitions[p.Index].Replicas, t.broker)
	})
	if t.Changed("partition") {
		partitions = []client.Partition{t.partition}
	}
	hanging, err := c.Hanging(ctx, t.broker, partitions, time.Now().Add(-time.Duration(t.minutes)*time.Minute))
	if err != nil {
		return err
	}
	var rows [][]string
	for _, p := range hanging {
		rows = append(rows, []string{
			p.Topic, decimal(p.Index), decimal(p.ID), decimal(p.Epoch), decimal(p.CoordinatorEpoch), decimal(p.OpenFrom), decimal(p.LastTimestamp),
			decimal(int64(time.Since(time.UnixMilli(p.LastTimestamp)) / time.Minute)),
		})
	}
	t.tabbedTable("Topic Partition ProducerId ProducerEpoch CoordinatorEpoch StartOffset LastTimestamp Duration(min)", rows)
	return nil
}

func (t *transactionsTool) abort(ctx context.Context, c *client.Client) (err error) {
	t.producer.Partition = t.partition
	if t.Changed("start-offset") {
		if t.producer, err = c.OpenAt(ctx, t.partition, t.startOffset); err != nil {
			return err
		}
	}
	return c.WriteAbort(ctx, t.producer)
}
