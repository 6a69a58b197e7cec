package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"sazava/internal/cli/client"
)

func (a *app) groupOffsets() *cobra.Command {
	var topics []string
	var dryRun bool
	groups := a.complete(groupNames)
	importing := &cobra.Command{
		Use: "import GROUP FILE", Short: "Set a group's offsets from what export wrote; - is standard input", Args: withUsage(cobra.ExactArgs(2)),
		RunE: a.long(func(ctx context.Context, s *session, args []string) error {
			offsets, err := s.readOffsets(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			return s.setOffsets(ctx, args[0], onlyOf(topics, offsets), dryRun)
		}),
	}
	copying := &cobra.Command{
		Use: "copy FROM TO", Short: "Give one group the offsets of another", Args: withUsage(cobra.ExactArgs(2)), ValidArgsFunction: groups,
		RunE: a.brief(func(ctx context.Context, s *session, args []string) error {
			offsets, err := s.offsetsOf(ctx, args[0], topics)
			if err != nil {
				return err
			}
			return s.setOffsets(ctx, args[1], offsets, dryRun)
		}),
	}
	for _, command := range []*cobra.Command{importing, copying} {
		command.Flags().BoolVar(&dryRun, "dry-run", false, "only show the new offsets")
	}
	deleting := &cobra.Command{Use: "delete GROUP", Short: "Delete a group's offsets for topics that it no longer reads", Args: withUsage(cobra.ExactArgs(1)), ValidArgsFunction: groups}
	indexes := deleting.Flags().Int32SliceP("partition", "p", nil, "only these `partitions` of the topics")
	deleting.RunE = a.brief(func(ctx context.Context, s *session, args []string) error {
		return s.deleteOffsets(ctx, args[0], topics, *indexes)
	})
	command := parent("offsets", "Export, import, copy and delete a group's offsets", importing, copying, deleting, &cobra.Command{
		Use: "export GROUP", Short: "Write a group's offsets as lines of topic,partition,offset", Args: withUsage(cobra.ExactArgs(1)), ValidArgsFunction: groups,
		RunE: a.brief(func(ctx context.Context, s *session, args []string) error {
			return s.exportOffsets(ctx, args[0], topics)
		}),
	})
	command.PersistentFlags().StringSliceVarP(&topics, "topic", "t", nil, "only these `topics`")
	a.completeFlag(command, "topic", topicNames)
	return command
}

func onlyOf(topics []string, offsets map[client.Partition]int64) map[client.Partition]int64 {
	maps.DeleteFunc(offsets, func(p client.Partition, _ int64) bool { return len(topics) > 0 && !slices.Contains(topics, p.Topic) })
	return offsets
}

func (s *session) offsetsOf(ctx context.Context, group string, topics []string) (map[client.Partition]int64, error) {
	committed, err := s.OffsetsOf(ctx, group).Committed(ctx, group)
	offsets := map[client.Partition]int64{}
	for p, offset := range committed {
		offsets[p] = offset.At
	}
	if err == nil && len(onlyOf(topics, offsets)) == 0 {
		err = fmt.Errorf("group %q has no such offsets", group)
	}
	return offsets, err
}

func (s *session) exportOffsets(ctx context.Context, group string, topics []string) error {
	offsets, err := s.offsetsOf(ctx, group, topics)
	if err != nil {
		return err
	}
	rows := inOrder(offsets)
	return show(s, rows, func() {
		for _, row := range rows {
			s.sayf("%s,%d,%d", row.Topic, row.Index, row.Offset)
		}
	})
}

func (s *session) readOffsets(ctx context.Context, group, path string) (map[client.Partition]int64, error) {
	if path == "-" {
		return client.ReadOffsets(client.Interruptible(ctx, s.in), group)
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return client.ReadOffsets(bytes.NewReader(text), group)
}

func (s *session) setOffsets(ctx context.Context, group string, offsets map[client.Partition]int64, dryRun bool) error {
	ctx, cancel := s.limit(ctx)
	defer cancel()
	if len(offsets) == 0 {
		return fmt.Errorf("there are no offsets for group %q to take", group)
	}
	for _, topic := range client.SetOf(client.SortedPartitions(offsets)).Sorted() {
		if _, err := s.Select(ctx, topic.Topic, topic.Partitions); err != nil {
			return err
		}
	}
	kind := s.OffsetsOf(ctx, group)
	planned, committed, err := kind.PlanReset(ctx, group, client.SortedPartitions(offsets), client.Target{Offset: func(p client.Partition) int64 { return offsets[p] }})
	if err != nil {
		return err
	}
	for _, p := range client.SortedPartitions(planned) {
		if planned[p] != offsets[p] {
			s.notef("%v has no offset %d, so the group gets %d.", p, offsets[p], planned[p])
		}
	}
	if !dryRun {
		if err := kind.Commit(ctx, group, planned); err != nil {
			return err
		}
	}
	return s.showChanges(committed, planned)
}

func (s *session) deleteOffsets(ctx context.Context, group string, topics []string, indexes []int32) error {
	if len(topics) == 0 {
		return errors.New("name the topics with --topic; `sazava group delete` deletes all offsets")
	}
	if s.IsShareGroup(ctx, group) {
		return s.deleteShareOffsets(ctx, group, topics, indexes)
	}
	offsets, err := s.offsetsOf(ctx, group, topics)
	if err != nil {
		return err
	}
	partitions := slices.DeleteFunc(client.SortedPartitions(offsets), func(p client.Partition) bool { return len(indexes) > 0 && !slices.Contains(indexes, p.Index) })
	results, err := s.Admin.DeleteOffsets(ctx, group, client.SetOf(partitions))
	if err != nil {
		return client.Explained(err, "")
	}
	deleted := []client.Partition{}
	for _, p := range partitions {
		if failure := results[p.Topic][p.Index]; failure != nil {
			err = errors.Join(err, fmt.Errorf("%v: %w", p, client.Explained(failure, "")))
		} else {
			deleted = append(deleted, p)
		}
	}
	return errors.Join(err, show(s, map[string][]client.Partition{"deleted": deleted}, func() { s.sayf("Deleted %s of group %s.", plural(len(deleted), "offset"), group) }))
}
