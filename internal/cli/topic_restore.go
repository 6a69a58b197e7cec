package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"sazava/internal/cli/client"
	"sazava/internal/extension"
	"sazava/internal/wake"
)

const restorePoll = 200 * time.Millisecond

func (a *app) topicRestore() *cobra.Command {
	command := &cobra.Command{
		Use: "restore TOPIC", Short: "Bring a tiered topic back from the bucket", Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		Example: "  sazava topic restore orders --dry-run",
	}
	var q extension.Restore
	command.Flags().StringVar(&q.From, "from", "", "the `folder` in the bucket, if several topics have had that name")
	command.Flags().StringVar(&q.As, "as", "", "give the restored topic this `name`")
	command.Flags().Int16VarP(&q.Replicas, "replicas", "r", -1, "the number of replicas; -1 is the cluster's default")
	command.Flags().BoolVar(&q.SkipMissing, "skip-missing", false, "begin a partition after the last object that is missing")
	command.Flags().BoolVar(&q.DryRun, "dry-run", false, "only show what would be restored")
	pairs := command.Flags().StringArrayP("config", "c", nil, "a setting in place of the topic's old one, as `key=value`")
	command.RunE = a.long(func(ctx context.Context, s *session, args []string) error {
		configs := client.Properties{}
		if err := configs.Read("", *pairs...); err != nil {
			return err
		} else if q.Replicas == 0 {
			return errors.New("--replicas must be at least 1")
		}
		q.Topic, q.Configs = args[0], configs
		restored, err := s.RestoreTopic(ctx, q)
		if err == nil && !q.DryRun {
			err = s.awaitRestore(ctx, q.Name(), len(restored.Partitions))
		}
		if err != nil {
			return err
		}
		return show(s, restored, func() { s.sayRestored(q, restored) })
	})
	return command
}

func (s *session) sayRestored(q extension.Restore, restored *extension.Restored) {
	if q.DryRun {
		s.sayf("Would restore topic %s from %s.", q.Name(), restored.Source)
	} else {
		s.sayf("Restored topic %s from %s.", q.Name(), restored.Source)
	}
	s.sayf("")
	table(s, "PARTITION START END", restored.Partitions, func(p extension.Span) []string {
		return []string{number(p.Partition), number(p.Start), number(p.End)}
	})
}

// awaitRestore returns once every partition is served.
func (s *session) awaitRestore(ctx context.Context, name string, partitions int) error {
	var waiting []client.Partition
	for index := range int32(partitions) {
		waiting = append(waiting, client.Partition{Topic: name, Index: index})
	}
	for noted := time.Now(); ; {
		brief, cancel := s.limit(ctx)
		served, _ := s.Offsets(brief, client.Earliest, waiting) // those that are not restored yet have an error
		cancel()
		if waiting = slices.DeleteFunc(waiting, func(p client.Partition) bool { return known(served, p) != nil }); len(waiting) == 0 {
			return nil
		}
		if time.Since(noted) > 10*time.Second {
			noted = time.Now()
			s.notef("The store is copying the objects of %s. `sazava cluster describe` shows if that fails.", plural(len(waiting), "partition"))
		}
		if err := wake.Sleep(ctx, restorePoll); err != nil {
			return fmt.Errorf("the restore goes on in the cluster: %w", err)
		}
	}
}
