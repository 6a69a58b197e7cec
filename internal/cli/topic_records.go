package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"sazava/internal/cli/client"
)

type partitionOffset struct {
	client.Partition
	Offset int64 `json:"offset"`
}

func inOrder(offsets map[client.Partition]int64) (rows []partitionOffset) {
	for _, p := range client.SortedPartitions(offsets) {
		rows = append(rows, partitionOffset{p, offsets[p]})
	}
	return rows
}

func (a *app) topicOffsets() *cobra.Command {
	command := &cobra.Command{
		Use: "offsets TOPIC...", Short: "Show the offset that each partition has at a time", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.complete(topicNames),
		Example: "  sazava topic offsets orders --at 2026-01-31",
	}
	at := command.Flags().String("at", "end", "a `position`: "+positionHelp)
	indexes := command.Flags().Int32SliceP("partition", "p", nil, "only these `partitions`")
	command.RunE = a.brief(func(ctx context.Context, s *session, topics []string) error {
		located, err := s.locate(ctx, topics, *indexes, *at)
		if err != nil {
			return err
		}
		return list(s, "TOPIC PARTITION OFFSET", inOrder(located), func(o partitionOffset) []string { return []string{o.Topic, number(o.Index), number(o.Offset)} })
	})
	return command
}

func (s *session) locate(ctx context.Context, topics []string, indexes []int32, position string) (map[client.Partition]int64, error) {
	target, err := parsePosition(position, time.Now())
	if err != nil {
		return nil, err
	}
	partitions, err := s.selectAll(ctx, topics, indexes)
	if err != nil {
		return nil, err
	}
	return s.Locate(ctx, partitions, target, nil)
}

func (a *app) topicTrim() *cobra.Command {
	command := &cobra.Command{
		Use: "trim TOPIC", Short: "Delete the records before a position", Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(topicNames),
		Example: "  sazava topic trim orders --before 7d\n  sazava topic trim orders -p 3 --before 1200\n  sazava topic trim orders --before end",
	}
	before := command.Flags().String("before", "", "a `position`: "+positionHelp)
	indexes := command.Flags().Int32SliceP("partition", "p", nil, "only these `partitions`")
	dryRun := command.Flags().Bool("dry-run", false, "only show the new first offsets")
	yes := declareYes(command)
	command.MarkFlagsOneRequired("before")
	command.RunE = a.long(func(ctx context.Context, s *session, topics []string) error {
		if err := s.confirmInternal(ctx, *yes || *dryRun, topics); err != nil {
			return err
		}
		ctx, cancel := s.limit(ctx)
		defer cancel()
		planned, err := s.planTrim(ctx, topics, *indexes, *before)
		if err != nil {
			return err
		}
		starts, err := s.Offsets(ctx, client.Earliest, client.SortedPartitions(planned))
		if err != nil {
			return err
		}
		var trimmed map[client.Partition]client.Trimmed
		if !*dryRun {
			trimmed = s.Trim(ctx, planned)
		}
		var changes []offsetChange
		for _, p := range client.SortedPartitions(planned) {
			if failure := trimmed[p].Err; failure != nil {
				err = errors.Join(err, fmt.Errorf("%v: %w", p, failure))
			} else {
				changes = append(changes, offsetChange{p, known(starts, p), max(planned[p], trimmed[p].Start)})
			}
		}
		return errors.Join(err, s.listChanges(changes))
	})
	return command
}

// planTrim refuses a position beyond the end, which would empty a partition through a slip of the finger.
func (s *session) planTrim(ctx context.Context, topics []string, indexes []int32, before string) (map[client.Partition]int64, error) {
	planned, err := s.locate(ctx, topics, indexes, before)
	if err != nil {
		return nil, err
	}
	target, err := parsePosition(before, time.Now())
	if target.Time != nil && *target.Time > time.Now().UnixMilli() {
		return nil, fmt.Errorf("%s is in the future: --before end deletes all records", before)
	}
	for _, p := range client.SortedPartitions(planned) {
		if target.Offset != nil && target.Offset(p) > planned[p] {
			return nil, fmt.Errorf("%v ends at offset %d, before %s: choose partitions with --partition, or use --before end", p, planned[p], before)
		}
	}
	return planned, err
}
