package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

func (a *app) topicCommand() *cobra.Command {
	return parent("topic", "List, describe, create, change and delete topics",
		a.topicList(), a.topicCreate(), a.topicAlter(),
		&cobra.Command{
			Use: "describe TOPIC", Short: "Show a topic's settings and partitions",
			Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(topicNames), RunE: a.brief(describeTopic),
		},
		&cobra.Command{
			Use: "delete TOPIC...", Short: "Delete topics and their records",
			Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.complete(topicNames),
			RunE: a.brief(func(ctx context.Context, s *session, names []string) error {
				return s.deleteEach(ctx, "topic", names, s.DeleteTopic)
			}),
		})
}

// deleteEach goes on after a failure, and shows what it did delete.
func (s *session) deleteEach(ctx context.Context, kind string, names []string, remove func(context.Context, string) error) error {
	deleted := []string{}
	var failures error
	for _, name := range names {
		if err := remove(ctx, name); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s %q: %w", kind, name, err))
		} else {
			deleted = append(deleted, name)
		}
	}
	return errors.Join(failures, show(s, map[string][]string{"deleted": deleted}, func() {
		for _, name := range deleted {
			s.sayf("Deleted %s %s.", kind, name)
		}
	}))
}

type topicSummary struct {
	Name            string `json:"name"`
	Partitions      int    `json:"partitions"`
	Replicas        int    `json:"replicas"`
	UnderReplicated int    `json:"underReplicated"`
}

func (a *app) topicList() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List topics", Args: cobra.NoArgs}
	internal := command.Flags().Bool("internal", false, "list the broker's own topics too")
	command.RunE = a.brief(func(ctx context.Context, s *session, _ []string) error {
		m, err := s.Metadata(ctx)
		if err != nil {
			return err
		}
		var topics []topicSummary
		for _, t := range m.Topics.Sorted() {
			summary := topicSummary{Name: t.Topic, Partitions: len(t.Partitions), Replicas: len(t.Partitions[0].Replicas)}
			for _, p := range t.Partitions {
				if len(p.ISR) < len(p.Replicas) {
					summary.UnderReplicated++
				}
			}
			if *internal || !t.IsInternal {
				topics = append(topics, summary)
			}
		}
		return list(s, "TOPIC PARTITIONS REPLICAS UNDER-REPLICATED", topics, func(t topicSummary) []string {
			return []string{t.Name, number(t.Partitions), number(t.Replicas), number(t.UnderReplicated)}
		})
	})
	return command
}

func (a *app) topicCreate() *cobra.Command {
	command := &cobra.Command{
		Use: "create TOPIC...", Short: "Create topics", Args: cobra.MinimumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		Example: "  sazava topic create orders -p 6 -r 3 -c retention.ms=86400000",
	}
	partitions := command.Flags().Int32P("partitions", "p", -1, "the number of partitions; -1 is the cluster's default")
	replicas := command.Flags().Int16P("replicas", "r", -1, "the number of replicas; -1 is the cluster's default")
	pairs := command.Flags().StringArrayP("config", "c", nil, "a setting, as `key=value`")
	lenient := command.Flags().Bool("if-not-exists", false, "leave a topic that exists as it is")
	command.RunE = a.brief(func(ctx context.Context, s *session, names []string) error {
		configs := client.Properties{}
		if err := configs.Read("", *pairs...); err != nil {
			return err
		}
		created := []topicSummary{}
		var failures error
		for _, name := range names {
			t, err := s.CreateTopic(ctx, client.NewTopic{Name: name, Partitions: *partitions, Replicas: *replicas, Configs: configs})
			if err == nil {
				created = append(created, topicSummary{Name: name, Partitions: int(t.Partitions), Replicas: int(t.Replicas)})
			} else if !*lenient || !errors.Is(err, kerr.TopicAlreadyExists) {
				failures = errors.Join(failures, fmt.Errorf("topic %q: %w", name, err))
			}
		}
		return errors.Join(failures, show(s, created, func() {
			for _, t := range created {
				s.sayf("Created topic %s: %s, %s.", t.Name, plural(t.Partitions, "partition"), plural(t.Replicas, "replica"))
			}
		}))
	})
	return command
}

func (a *app) topicAlter() *cobra.Command {
	command := &cobra.Command{
		Use: "alter TOPIC", Short: "Change a topic's settings or replicas, or add partitions", Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(topicNames),
		Example: "  sazava topic alter orders -p 12 -c cleanup.policy=compact --unset retention.ms",
	}
	partitions := command.Flags().Int32P("partitions", "p", 0, "the new number of partitions")
	pairs := command.Flags().StringArrayP("config", "c", nil, "a setting, as `key=value`")
	unset := command.Flags().StringSlice("unset", nil, "put a `setting` back to its default")
	replicas := command.Flags().IntP("replicas", "r", 0, "the new number of replicas; it waits until they are copied")
	moving := declareMoves(command)
	command.MarkFlagsOneRequired("partitions", "replicas", "config", "unset")
	for _, other := range []string{"partitions", "config", "unset"} {
		command.MarkFlagsMutuallyExclusive("dry-run", other)
	}
	command.RunE = a.long(func(ctx context.Context, s *session, args []string) error {
		resizes := command.Flags().Changed("replicas")
		if resizes && *replicas < 1 {
			return errors.New("--replicas must be at least 1")
		}
		brief, cancel := s.limit(ctx)
		defer cancel()
		configs := client.Properties{}
		err := configs.Read("", *pairs...)
		if err == nil && len(configs)+len(*unset) > 0 {
			err = s.AlterConfigs(brief, kmsg.ConfigResourceTypeTopic, args[0], configs, *unset)
		}
		if err == nil && command.Flags().Changed("partitions") {
			err = s.GrowTopic(brief, args[0], *partitions, nil)
		}
		if err == nil && resizes {
			err = moving.resize(ctx, s, args[0], *replicas)
		}
		if err != nil || moving.dryRun {
			return err
		}
		return show(s, map[string]string{"altered": args[0]}, func() { s.sayf("Altered topic %s.", args[0]) })
	})
	return command
}

type topicDetail struct {
	Name       string            `json:"name"`
	Configs    map[string]string `json:"configs"`
	Partitions []partitionDetail `json:"partitions"`
}

type partitionDetail struct {
	Index    int32   `json:"partition"`
	Leader   int32   `json:"leader"`
	Replicas []int32 `json:"replicas"`
	InSync   []int32 `json:"inSync"`
	Start    *int64  `json:"start"`
	End      *int64  `json:"end"`
}

func describeTopic(ctx context.Context, s *session, args []string) error {
	name := args[0]
	m, err := s.Metadata(ctx, name)
	if err != nil {
		return err
	}
	topic := topicDetail{Name: name}
	if topic.Configs, err = s.OwnConfigs(ctx, kmsg.ConfigResourceTypeTopic, name); errors.Is(err, kerr.TopicAuthorizationFailed) {
		s.notef("You may not see this topic's settings.")
	} else if err != nil {
		return err
	}
	partitions := m.Topics[name].Partitions
	led := slices.DeleteFunc(client.PartitionsOf(m.Topics), func(p client.Partition) bool { return partitions[p.Index].Leader < 0 })
	starts, errStarts := s.Offsets(ctx, client.Earliest, led)
	ends, errEnds := s.Offsets(ctx, client.Latest, led)
	if err := cmp.Or(errStarts, errEnds); err != nil {
		s.notef("Some offsets are unknown: %v", err)
	}
	for _, p := range partitions.Sorted() {
		key := client.Partition{Topic: name, Index: p.Partition}
		topic.Partitions = append(topic.Partitions, partitionDetail{p.Partition, p.Leader, p.Replicas, append([]int32{}, p.ISR...), known(starts, key), known(ends, key)})
	}
	return show(s, topic, func() {
		if len(topic.Configs) > 0 {
			table(s, "SETTING VALUE", client.SortedKeys(topic.Configs), func(key string) []string { return []string{key, topic.Configs[key]} })
			s.sayf("")
		}
		table(s, "PARTITION LEADER REPLICAS IN-SYNC START END", topic.Partitions, func(p partitionDetail) []string {
			leader := "none"
			if p.Leader >= 0 {
				leader = number(p.Leader)
			}
			return []string{number(p.Index), leader, client.JoinIDs(p.Replicas), client.JoinIDs(p.InSync), optional(p.Start), optional(p.End)}
		})
	})
}

func known(offsets map[client.Partition]int64, p client.Partition) *int64 {
	if offset, ok := offsets[p]; ok {
		return &offset
	}
	return nil
}
