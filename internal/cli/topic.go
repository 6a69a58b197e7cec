package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
	"sazava/internal/javaregex"
)

func (a *app) topicCommand() *cobra.Command {
	return parent("topic", "List, describe, create, change and delete topics",
		a.topicList(), a.topicCreate(), a.topicAlter(), a.topicDescribe(), a.topicDelete(), a.topicOffsets(), a.topicTrim(), a.topicMove(), a.topicRestore())
}

func (a *app) topicDelete() *cobra.Command {
	command := &cobra.Command{Use: "delete TOPIC...", Short: "Delete topics and their records", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.complete(topicNames)}
	regex := command.Flags().BoolP("regex", "r", false, "the arguments are patterns for whole names; it asks first")
	yes := declareYes(command)
	command.RunE = a.long(func(ctx context.Context, s *session, names []string) (err error) {
		if *regex {
			if _, names, err = s.match(ctx, names); err != nil {
				return err
			}
			err = s.confirm(ctx, *yes || len(names) == 0, "this deletes "+strings.Join(names, ", "))
		} else {
			err = s.confirmInternal(ctx, *yes, names)
		}
		if err != nil {
			return err
		}
		ctx, cancel := s.limit(ctx)
		defer cancel()
		return s.deleteEach(ctx, "topic", names, s.DeleteTopic)
	})
	return command
}

// match returns one pattern for the expressions, and the topics that it matches now.
func (s *session) match(ctx context.Context, expressions []string) (*javaregex.Pattern, []string, error) {
	for i, expression := range expressions {
		if _, err := javaregex.Compile(expression); err != nil {
			return nil, nil, err
		} else if i > 0 && regexp.MustCompile(`\\[1-9]`).MatchString(expression) { // Once they are joined, the number is another group's.
			return nil, nil, fmt.Errorf("%q refers to a group by its number, which only the first pattern may: name the group", expression)
		}
	}
	pattern, err := javaregex.CompileWhole("(?:" + strings.Join(expressions, ")|(?:") + ")")
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := s.limit(ctx)
	defer cancel()
	names, err := s.MatchingTopics(ctx, pattern)
	return pattern, names, err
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
