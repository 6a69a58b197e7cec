package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"sazava/internal/cli/client"
)

func (a *app) transactionCommand() *cobra.Command {
	command := parent("transaction", "List, describe and abort transactions", a.transactionList(), a.transactionHanging(), a.transactionAbort(),
		&cobra.Command{
			Use: "describe ID", Short: "Show a transaction and its partitions", Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(transactionIDs),
			RunE: a.brief(describeTransaction),
		},
		&cobra.Command{
			Use: "producers TOPIC...", Short: "Show the producers that partitions remember, and their open transactions",
			Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.complete(topicNames),
			RunE: a.brief(func(ctx context.Context, s *session, topics []string) error {
				partitions, err := s.selectAll(ctx, topics, nil)
				if err != nil {
					return err
				}
				return s.showProducers(s.Producers(ctx, -1, partitions))
			}),
		})
	command.Aliases = []string{"txn"}
	return command
}

func transactionIDs(ctx context.Context, c *client.Client) (ids []string, err error) {
	listed, err := c.Transactions(ctx, client.TransactionFilter{})
	for _, t := range listed {
		ids = append(ids, t.ID)
	}
	return ids, err
}

func isOpen(t client.Transaction) bool {
	return t.State == "Ongoing" || strings.HasPrefix(t.State, "Prepare")
}

const transactionTitles = "ID STATE PRODUCER EPOCH COORDINATOR OPEN-FOR TIMEOUT PARTITIONS"

func transactionCells(t client.Transaction) []string {
	age := ""
	if isOpen(t) && t.Start >= 0 {
		age = since(t.Start)
	}
	return []string{
		t.ID, t.State, number(t.ProducerID), number(t.ProducerEpoch), number(t.Coordinator), age,
		(time.Duration(t.TimeoutMillis) * time.Millisecond).String(), number(len(t.Partitions)),
	}
}

func since(unixMilli int64) string {
	return time.Since(time.UnixMilli(unixMilli)).Round(time.Second).String()
}

func (a *app) transactionList() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List transactional ids", Args: cobra.NoArgs}
	open := command.Flags().Bool("open", false, "only those with a transaction that has not ended")
	command.RunE = a.brief(func(ctx context.Context, s *session, _ []string) error {
		listed, err := s.Transactions(ctx, client.TransactionFilter{})
		if err == nil {
			listed, err = s.DescribeTransactions(ctx, slices.DeleteFunc(listed, func(t client.Transaction) bool { return *open && !isOpen(t) }))
		}
		if err != nil {
			return err
		}
		return list(s, transactionTitles, listed, transactionCells)
	})
	return command
}

func describeTransaction(ctx context.Context, s *session, args []string) error {
	t, err := s.Transaction(ctx, args[0])
	if err != nil {
		return err
	}
	return show(s, t, func() {
		table(s, transactionTitles, []client.Transaction{t}, transactionCells)
		if len(t.Partitions) > 0 {
			s.sayf("")
			table(s, "TOPIC PARTITION", t.Partitions, func(p client.Partition) []string { return []string{p.Topic, number(p.Index)} })
		}
	})
}

func (s *session) showProducers(producers []client.ProducerState, err error) error {
	if err != nil {
		return err
	}
	return list(s, "TOPIC PARTITION PRODUCER EPOCH SEQUENCE IDLE-FOR OPEN-FROM", producers, func(p client.ProducerState) []string {
		idle, open := "", ""
		if p.LastTimestamp >= 0 {
			idle = since(p.LastTimestamp)
		}
		if p.OpenFrom >= 0 {
			open = number(p.OpenFrom)
		}
		return []string{p.Topic, number(p.Index), number(p.ID), number(p.Epoch), number(p.LastSequence), idle, open}
	})
}

func (a *app) transactionHanging() *cobra.Command {
	command := &cobra.Command{
		Use: "hanging [TOPIC...]", Short: "Find open transactions that no coordinator will end", Args: cobra.ArbitraryArgs, ValidArgsFunction: a.complete(topicNames),
	}
	idle := command.Flags().Duration("idle", 15*time.Minute, "only those that have not been written to for so long")
	command.RunE = a.brief(func(ctx context.Context, s *session, topics []string) error {
		m, err := s.Metadata(ctx, topics...)
		if err != nil {
			return err
		}
		return s.showProducers(s.Hanging(ctx, -1, client.PartitionsOf(m.Topics), time.Now().Add(-*idle)))
	})
	return command
}

func (a *app) transactionAbort() *cobra.Command {
	command := &cobra.Command{
		Use: "abort [ID]", Short: "Abort an open transaction and shut its producer out, or end a hanging one", Args: cobra.MaximumNArgs(1),
		ValidArgsFunction: a.complete(transactionIDs),
		Example:           "  sazava transaction abort billing-7\n  sazava transaction abort --topic orders -p 3 --offset 1200",
	}
	var partition client.Partition
	command.Flags().StringVarP(&partition.Topic, "topic", "t", "", "the `topic` of a hanging transaction")
	command.Flags().Int32VarP(&partition.Index, "partition", "p", 0, "its partition")
	offset := command.Flags().Int64("offset", 0, "its first offset")
	command.MarkFlagsRequiredTogether("topic", "partition", "offset")
	command.RunE = a.brief(func(ctx context.Context, s *session, args []string) (err error) {
		switch {
		case (len(args) == 1) == command.Flags().Changed("topic"):
			return errors.New("name either a transactional id, or --topic, --partition and --offset")
		case len(args) == 1:
			err = s.abortOpen(ctx, args[0])
		default:
			err = s.abortHanging(ctx, partition, *offset)
		}
		if err != nil {
			return err
		}
		return show(s, map[string]bool{"aborted": true}, func() { s.sayf("Aborted the transaction.") })
	})
	return command
}

func (s *session) abortOpen(ctx context.Context, id string) error {
	t, err := s.Transaction(ctx, id)
	if err != nil {
		return err
	}
	if t.State != "Ongoing" {
		return fmt.Errorf("%q has no transaction to abort: its state is %s", id, t.State)
	}
	return s.Fence(ctx, id)
}

// abortHanging refuses a transaction that a coordinator knows, which could still commit in its other partitions.
func (s *session) abortHanging(ctx context.Context, partition client.Partition, offset int64) error {
	producer, err := s.OpenAt(ctx, partition, offset)
	if err != nil {
		return err
	}
	hanging, err := s.Hanging(ctx, -1, []client.Partition{partition}, time.UnixMilli(producer.LastTimestamp+1))
	if err != nil {
		return err
	}
	if !slices.Contains(hanging, producer) {
		return fmt.Errorf("the transaction of producer %d is not hanging: abort it by its id, which `sazava transaction list --open` shows", producer.ID)
	}
	return s.WriteAbort(ctx, producer)
}
