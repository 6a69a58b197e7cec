package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"sazava/controller/balance"
	"sazava/internal/cli/client"
)

func (a *app) topicMove() *cobra.Command {
	command := &cobra.Command{
		Use: "move TOPIC", Short: "Put partitions on the brokers that you name", Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(topicNames),
		Example: "  sazava topic move orders -p 3 --to 2,3,4",
	}
	f := declareMoves(command)
	indexes := command.Flags().Int32SliceP("partition", "p", nil, "only these `partitions`")
	to := command.Flags().Int32Slice("to", nil, "the `brokers` of the replicas; the first is to lead")
	command.MarkFlagsOneRequired("to")
	a.completeFlag(command, "to", brokerIDs)
	command.RunE = a.long(func(ctx context.Context, s *session, topics []string) error {
		asking, cancel := s.limit(ctx)
		defer cancel()
		chosen, err := s.selectAll(asking, topics, *indexes)
		if err != nil {
			return err
		}
		return f.run(ctx, s, job{plan: func(brokers []balance.Broker, all []balance.Partition) ([]balance.Move, error) {
			return planPlacement(brokers, all, chosen, *to)
		}}, s.showMoves)
	})
	return command
}

func planPlacement(brokers []balance.Broker, all []balance.Partition, chosen []client.Partition, to []int32) ([]balance.Move, error) {
	if len(to) == 0 || len(slices.Compact(slices.Sorted(slices.Values(to)))) < len(to) {
		return nil, errors.New("--to must name at least one broker, and none twice")
	}
	moves := []balance.Move{}
	for _, p := range all {
		move := balance.Move{Topic: p.Topic, Index: p.Index, From: p.Replicas, To: to}
		if !slices.Contains(chosen, partitionOf(move)) || slices.Equal(p.Replicas, to) {
			continue
		}
		for _, id := range move.Added() {
			if !slices.ContainsFunc(brokers, func(b balance.Broker) bool { return b.ID == id && !b.Cordoned }) {
				return nil, fmt.Errorf("broker %d does not run, or is cordoned", id)
			}
			move.Bytes += p.Bytes
		}
		moves = append(moves, move)
	}
	return moves, nil
}
