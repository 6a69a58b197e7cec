package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/cli/client"
	"sazava/internal/streamsadmin"
)

func (a *app) groupCommand() *cobra.Command {
	return parent("group", "List, describe, rewind and delete groups",
		a.groupReset(), a.groupOffsets(),
		&cobra.Command{Use: "list", Short: "List groups", Args: cobra.NoArgs, RunE: a.brief(listGroups)},
		&cobra.Command{
			Use: "describe GROUP", Short: "Show a group's members, offsets and lag",
			Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(groupNames), RunE: a.brief(describeGroup),
		},
		&cobra.Command{
			Use: "delete GROUP...", Short: "Delete groups that have no members, with their offsets",
			Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.complete(groupNames),
			RunE: a.brief(func(ctx context.Context, s *session, names []string) error {
				return s.deleteEach(ctx, "group", names, s.DeleteGroup)
			}),
		})
}

type groupSummary struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	State string `json:"state"`
	Lag   *int64 `json:"lag"`
}

func listGroups(ctx context.Context, s *session, _ []string) error {
	listed, err := s.GroupsOf(ctx, "", "consumer", streamsadmin.Type)
	if err != nil {
		return err
	}
	var names []string
	for _, g := range listed {
		names = append(names, g.Group)
	}
	lags := s.Lags(ctx, names)
	var groups []groupSummary
	for _, g := range listed {
		groups = append(groups, groupSummary{g.Group, strings.ToLower(g.GroupType), g.State, known(lags, g.Group)})
	}
	shared, err := s.shareGroupSummaries(ctx)
	if err != nil {
		return err
	}
	groups = append(groups, shared...)
	slices.SortFunc(groups, func(a, b groupSummary) int { return strings.Compare(a.Name, b.Name) })
	return list(s, "GROUP TYPE STATE LAG", groups, func(g groupSummary) []string { return []string{g.Name, g.Type, g.State, optional(g.Lag)} })
}

type groupDetail struct {
	client.Group
	Lag       int64             `json:"lag"`
	Positions []client.Position `json:"offsets"`
}

func describeGroup(ctx context.Context, s *session, args []string) error {
	if shared, err := s.shares().Group(ctx, args[0]); err == nil {
		return s.describeShareGroup(ctx, shared)
	}
	var g groupDetail
	var err error
	if g.Group, err = s.AnyGroup(ctx, args[0]); err != nil {
		return err
	}
	if g.Positions, err = s.Positions(ctx, g.Group); err != nil {
		return err
	}
	for _, p := range g.Positions {
		if p.Lag != nil {
			g.Lag += *p.Lag
		}
	}
	return show(s, g, func() {
		s.sayf("Group %s is %s, with %s and a lag of %d.", g.Name, g.State, plural(len(g.Members), "member"), g.Lag)
		if len(g.Members) > 0 {
			s.sayf("")
			table(s, "MEMBER CLIENT HOST PARTITIONS", g.Members, func(m client.Member) []string {
				return []string{m.ID, m.ClientID, m.Host, number(len(m.Assigned))}
			})
		}
		s.showTasks(g.Members)
		s.sayf("")
		table(s, "TOPIC PARTITION COMMITTED END LAG MEMBER", g.Positions, func(p client.Position) []string {
			return []string{p.Topic, number(p.Index), optional(p.Committed), optional(p.End), optional(p.Lag), p.Member}
		})
	})
}

type offsetChange struct {
	client.Partition
	From *int64 `json:"from"`
	To   int64  `json:"to"`
}

func (a *app) groupReset() *cobra.Command {
	command := &cobra.Command{
		Use: "reset GROUP", Short: "Move the offsets of a group that has no members", Args: cobra.ExactArgs(1), ValidArgsFunction: a.complete(groupNames),
		Example: "  sazava group reset billing --to start\n  sazava group reset billing --topic orders -p 3 --shift 1",
	}
	to := command.Flags().String("to", "", "a `position`: "+positionHelp)
	shift := command.Flags().Int64("shift", 0, "skip so many records; a negative number goes back")
	topics := command.Flags().StringSliceP("topic", "t", nil, "the `topics` (default: those for which the group has offsets)")
	indexes := command.Flags().Int32SliceP("partition", "p", nil, "only these `partitions` of the topics")
	dryRun := command.Flags().Bool("dry-run", false, "only show the new offsets")
	share := command.Flags().Bool("share", false, "if there is no such group, make it a share group")
	command.MarkFlagsOneRequired("to", "shift")
	command.MarkFlagsMutuallyExclusive("to", "shift")
	a.completeFlag(command, "topic", topicNames)
	command.RunE = a.brief(func(ctx context.Context, s *session, args []string) (err error) {
		target := client.Target{Shift: shift}
		if command.Flags().Changed("to") {
			if target, err = parsePosition(*to, time.Now()); err != nil {
				return err
			}
		}
		if len(*indexes) > 0 && len(*topics) == 0 {
			return errors.New("--partition needs --topic")
		}
		partitions, err := s.selectAll(ctx, *topics, *indexes)
		if err != nil {
			return err
		}
		offsets := s.OffsetsOf(ctx, args[0])
		if *share {
			offsets = s.shares()
		}
		planned, committed, err := offsets.PlanReset(ctx, args[0], partitions, target)
		switch {
		case err != nil:
		case len(planned) == 0:
			err = fmt.Errorf("group %q has no offsets: name a topic with --topic", args[0])
		case !*dryRun:
			err = offsets.Commit(ctx, args[0], planned)
		}
		if err != nil {
			return err
		}
		return s.showChanges(committed, planned)
	})
	return command
}

func (s *session) showChanges(committed map[client.Partition]kadm.Offset, planned map[client.Partition]int64) error {
	var changes []offsetChange
	for _, p := range client.SortedPartitions(planned) {
		change := offsetChange{Partition: p, To: planned[p]}
		if before, ok := committed[p]; ok {
			change.From = &before.At
		}
		changes = append(changes, change)
	}
	return s.listChanges(changes)
}

func (s *session) listChanges(changes []offsetChange) error {
	return list(s, "TOPIC PARTITION FROM TO", changes, func(c offsetChange) []string {
		return []string{c.Topic, number(c.Index), optional(c.From), number(c.To)}
	})
}

func (s *session) selectAll(ctx context.Context, topics []string, indexes []int32) ([]client.Partition, error) {
	var all []client.Partition
	for _, topic := range topics {
		partitions, err := s.Select(ctx, topic, indexes)
		if err != nil {
			return nil, err
		}
		all = append(all, partitions...)
	}
	return all, nil
}
