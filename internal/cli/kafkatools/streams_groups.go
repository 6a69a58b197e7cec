package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/cli/client"
	"sazava/internal/streamsadmin"
)

// A streamsTool shares the scenarios of a reset, and the deletion of offsets, with kafka-consumer-groups.
type streamsTool struct {
	groupsTool
	doomedTopics []string
}

func streamsGroups(ctx context.Context, r *run) error {
	t := streamsTool{groupsTool: groupsTool{run: r}}
	properties := r.connection()
	r.Bool("list", false, "list streams groups")
	r.Bool("describe", false, "show a group's lag")
	r.Bool("delete", false, "delete groups")
	r.Bool("reset-offsets", false, "plan new offsets; with --execute, store them")
	r.Bool("delete-offsets", false, "delete a group's offsets for topics")
	r.StringArrayVar(&t.groups, "group", nil, "a group's `name`, which is its application.id")
	r.Bool("all-groups", false, "every streams group")
	r.StringArrayVar(&t.topics, "input-topic", nil, "a source topic, or some partitions as `topic:0,1`")
	r.Bool("all-input-topics", false, "every source topic for which the group has offsets")
	r.StringArrayVar(&t.doomedTopics, "delete-internal-topic", nil, "after a reset, delete this internal `topic`")
	r.Bool("delete-all-internal-topics", false, "after a reset or a deletion, delete the group's internal topics")
	r.Bool("members", false, "describe the members and their tasks")
	r.Bool("offsets", false, "describe the lag, which is the default")
	r.Bool("verbose", false, "describe epochs, offsets and targets too")
	t.states = r.optional("state", everything, "describe the state; with --list, show or choose states")
	r.Int64("timeout", 0, "has no effect")
	t.declareReset()
	if err := r.parse("List, describe and delete streams groups, and change their offsets."); err != nil {
		return err
	}
	action, err := r.oneOf("action", "list", "describe", "delete", "reset-offsets", "delete-offsets")
	if err := cmp.Or(err, t.check()); err != nil {
		return err
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		err := t.do(ctx, c, action)
		if _, said := errors.AsType[exitError](err); err != nil && !said {
			r.printf("\nError: Executing streams group command failed due to %s\n", exception(err))
			return exitError(1)
		}
		return err
	})
}

func (t *streamsTool) check() error {
	err := cmp.Or(
		t.needs("describe", "group", "all-groups"), t.needs("delete", "group", "all-groups"), t.needs("reset-offsets", "group", "all-groups"),
		t.excludes("group", "all-groups", "list"), t.excludes("members", "offsets", "state"), t.excludes("offsets", "state"),
		t.needs("members", "describe"), t.needs("offsets", "describe"), t.needs("verbose", "describe"), t.needs("state", "list", "describe"),
		t.needs("delete-offsets", "group"), t.needs("delete-offsets", "input-topic", "all-input-topics"),
		t.needs("input-topic", "reset-offsets", "delete-offsets"), t.needs("all-input-topics", "reset-offsets", "delete-offsets"),
		t.needs("reset-offsets", "input-topic", "all-input-topics", "from-file"), t.needs("reset-offsets", "execute", "dry-run"),
		t.excludes("execute", "dry-run"), t.needs("execute", "reset-offsets"), t.needs("dry-run", "reset-offsets"),
		t.needs("delete-internal-topic", "execute"), t.needs("delete-all-internal-topics", "execute", "delete"),
	)
	switch {
	case err != nil:
	case t.Changed("delete-offsets") && len(t.groups) > 1:
		err = errors.New("--delete-offsets takes one --group at a time")
	case t.Changed("reset-offsets"):
		_, err = t.oneOf("scenario", scenarios()...)
	}
	return err
}

func (t *streamsTool) do(ctx context.Context, c *client.Client, action string) error {
	listed, err := c.GroupsOf(ctx, streamsadmin.Type)
	if err != nil {
		return err
	}
	if t.Changed("all-groups") {
		for _, g := range listed {
			t.groups = append(t.groups, g.Group)
		}
	}
	switch action {
	case "list":
		return t.list(listed)
	case "delete":
		return t.delete(ctx, c, listed)
	}
	var groups []client.StreamsGroup
	for _, name := range t.groups {
		g, err := c.StreamsGroup(ctx, name)
		if err != nil {
			return err
		}
		groups = append(groups, g)
	}
	switch action {
	case "describe":
		return t.describe(ctx, c, groups)
	case "reset-offsets":
		return t.reset(ctx, c, groups)
	}
	return t.deleteInputOffsets(ctx, c, groups[0])
}

func (t *streamsTool) list(groups []kadm.ListedGroup) error {
	if !t.Changed("state") {
		for _, g := range groups {
			t.printf("%s\n", g.Group)
		}
		return nil
	}
	states := split(strings.ToLower(*t.states), ",")
	for _, state := range states {
		if !slices.Contains(strings.Fields("empty notready assigning reconciling stable dead"), state) {
			t.warnf("%q is not a state of a streams group\n", state)
			return exitError(1)
		}
	}
	var rows [][]string
	for _, g := range groups {
		if len(states) == 0 || slices.Contains(states, strings.ToLower(g.State)) {
			rows = append(rows, []string{g.Group, g.State})
		}
	}
	t.flushTable([]column{growing("GROUP", 15), fixed("STATE", 0)}, rows)
	return nil
}

func (t *streamsTool) delete(ctx context.Context, c *client.Client, listed []kadm.ListedGroup) error {
	var deleted, cleared []string
	var failures, topicFailures strings.Builder
	for _, name := range t.groups {
		topics, err := t.deleteGroup(ctx, c, name, listed)
		if err != nil {
			fmt.Fprintf(&failures, "* Group '%s' could not be deleted due to: %s\n", name, exception(err))
			continue
		}
		deleted = append(deleted, name)
		if err := deleteTopics(ctx, c, topics); err != nil {
			fmt.Fprintf(&topicFailures, "* Internal topics of the streams group '%s' could not be deleted due to: %s\n", name, exception(err))
		} else if len(topics) > 0 {
			cleared = append(cleared, name)
		}
	}
	if failures.Len() == 0 {
		t.printf("Deletion of requested streams groups ('%s') was successful.\n", strings.Join(deleted, "', '"))
	} else {
		t.printf("\nError: Deletion of some streams groups failed:\n%s", &failures)
		if len(deleted) > 0 {
			t.printf("\nThese streams groups were deleted successfully: '%s'.\n", strings.Join(deleted, "', '"))
		}
	}
	if topicFailures.Len() > 0 {
		t.printf("Deletion of some associated internal topics failed:\n%s", &topicFailures)
	} else if len(cleared) > 0 {
		t.printf("Deletion of associated internal topics of the streams groups ('%s') was successful.\n", strings.Join(cleared, "', '"))
	}
	return nil
}

// deleteGroup returns the internal topics that are to go with it.
func (t *streamsTool) deleteGroup(ctx context.Context, c *client.Client, name string, listed []kadm.ListedGroup) (topics []string, err error) {
	// DeleteGroups would take a group of any kind.
	if !slices.ContainsFunc(listed, func(g kadm.ListedGroup) bool { return g.Group == name }) {
		return nil, fmt.Errorf("java.lang.IllegalArgumentException: group %q does not exist, or is not a streams group", name)
	}
	if t.Changed("delete-all-internal-topics") {
		g, err := c.StreamsGroup(ctx, name)
		if err != nil {
			return nil, err
		}
		topics = t.ownTopics(g)
	}
	return topics, c.DeleteGroup(ctx, name)
}
