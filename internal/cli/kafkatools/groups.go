package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/cli/client"
)

type groupsTool struct {
	*run
	groups, topics []string
	states, types  *string
}

// everything is the value of a bare --state or --type.
const everything = " "

func consumerGroups(ctx context.Context, r *run) error {
	t := groupsTool{run: r}
	properties := r.connection()
	r.Bool("list", false, "list groups")
	r.Bool("describe", false, "show a group's offsets and lag")
	r.Bool("delete", false, "delete groups")
	r.Bool("reset-offsets", false, "plan new offsets; with --execute, store them")
	r.Bool("delete-offsets", false, "delete a group's offsets for topics")
	expression := r.String("validate-regex", "", "check a regular `expression`")
	r.StringArrayVar(&t.groups, "group", nil, "a group's `name`")
	r.Bool("all-groups", false, "every group")
	r.StringArrayVar(&t.topics, "topic", nil, "a topic, or some partitions as `topic:0,1`")
	r.Bool("all-topics", false, "every topic for which the group has offsets")
	r.Bool("members", false, "describe the members")
	r.Bool("offsets", false, "describe the offsets, which is the default")
	r.Bool("verbose", false, "describe epochs and assignments too")
	t.states = r.optional("state", everything, "describe the state; with --list, show or choose states")
	t.types = r.optional("type", everything, "with --list, show or choose types")
	r.Int64("timeout", 0, "has no effect")
	t.declareReset()
	if err := r.parse("List, describe and delete consumer groups, and change their offsets."); err != nil {
		return err
	}
	action, err := r.oneOf("action", "list", "describe", "delete", "reset-offsets", "delete-offsets", "validate-regex")
	if err := cmp.Or(err, t.check()); err != nil {
		return err
	}
	if action == "validate-regex" {
		if _, err := regexp.Compile(*expression); err != nil {
			r.printf("The regular expression `%s` is invalid: %v.\n", *expression, err)
		} else {
			r.printf("The regular expression `%s` is valid.\n", *expression)
		}
		return nil
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		err := t.do(ctx, c, action)
		if _, said := errors.AsType[exitError](err); err != nil && !said {
			r.printf("\nError: Executing consumer group command failed due to %s\n", exception(err))
			return errGroupRefused
		}
		return err
	})
}

// errGroupRefused is the status of kafka-consumer-groups when a broker has refused.
const errGroupRefused = exitError(0)

func (t *groupsTool) check() error {
	err := cmp.Or(
		t.needs("describe", "group", "all-groups"), t.needs("delete", "group", "all-groups"), t.needs("reset-offsets", "group", "all-groups"),
		t.needs("delete-offsets", "group"), t.needs("delete-offsets", "topic"), t.needs("topic", "reset-offsets", "delete-offsets"),
		t.excludes("group", "all-groups", "list"), t.excludes("members", "offsets", "state"), t.excludes("offsets", "state"),
		t.excludes("execute", "dry-run"), t.needs("reset-offsets", "topic", "all-topics", "from-file"),
	)
	if err == nil && t.Changed("reset-offsets") {
		_, err = t.oneOf("scenario", scenarios()...)
	}
	return err
}

func (t *groupsTool) do(ctx context.Context, c *client.Client, action string) error {
	if action == "list" || t.Changed("all-groups") {
		listed, err := c.Groups(ctx)
		if err != nil {
			return err
		}
		if action == "list" {
			return t.list(listed)
		}
		for _, group := range listed {
			t.groups = append(t.groups, group.Group)
		}
	}
	slices.Sort(t.groups)
	switch action {
	case "describe":
		return t.describe(ctx, c)
	case "reset-offsets":
		return t.reset(ctx, c, c)
	case "delete-offsets":
		return t.deleteOffsets(ctx, c)
	}
	return t.deleteEach(ctx, "consumer", c.DeleteGroup)
}

func (t *groupsTool) list(groups []kadm.ListedGroup) error {
	states, types := split(strings.ToLower(*t.states), ","), split(strings.ToLower(*t.types), ",")
	for _, word := range slices.Concat(states, types) {
		if !slices.Contains(strings.Fields("preparingrebalance completingrebalance stable dead empty assigning reconciling classic consumer"), word) {
			t.warnf("%q is not a state or type of a consumer group\n", word)
			return exitError(1)
		}
	}
	chosen := func(among []string, value string) bool {
		return len(among) == 0 || slices.Contains(among, strings.ToLower(value))
	}
	groups = slices.DeleteFunc(groups, func(g kadm.ListedGroup) bool { return !chosen(states, g.State) || !chosen(types, g.GroupType) })
	if len(t.given("state", "type")) == 0 {
		for _, g := range groups {
			t.printf("%s\n", g.Group)
		}
		return nil
	}
	width := widest(15, groups, func(g kadm.ListedGroup) string { return g.Group }) + 10
	row := func(group, kind, state string) {
		t.printf("%-*s", width, group)
		if t.Changed("type") {
			t.printf(" %-20s", kind)
		}
		if t.Changed("state") {
			t.printf(" %-20s", state)
		}
		t.printf("\n")
	}
	row("GROUP", "TYPE", "STATE")
	for _, g := range groups {
		row(g.Group, camelCase(strings.ToUpper(cmp.Or(g.GroupType, "classic"))), g.State)
	}
	return nil
}

func widest[T any](least int, rows []T, cell func(T) string) int {
	for _, row := range rows {
		least = max(least, len([]rune(cell(row))))
	}
	return least
}

func (t *groupsTool) deleteEach(ctx context.Context, kind string, remove func(context.Context, string) error) error {
	var deleted, failures []string
	for _, group := range t.groups {
		if err := remove(ctx, group); err != nil {
			failures = append(failures, fmt.Sprintf("* Group '%s' could not be deleted due to: %s\n", group, exception(err)))
		} else {
			deleted = append(deleted, "'"+group+"'")
		}
	}
	if len(failures) == 0 {
		t.printf("Deletion of requested %s groups (%s) was successful.\n", kind, strings.Join(deleted, ", "))
		return nil
	}
	t.printf("\nError: Deletion of some %s groups failed:\n%s", kind, strings.Join(failures, ""))
	if len(deleted) > 0 {
		t.printf("\nThese %s groups were deleted successfully: %s\n", kind, strings.Join(deleted, ", "))
	}
	return errGroupRefused
}

// partitions returns those that --topic names.
func (t *groupsTool) partitions(ctx context.Context, c *client.Client) ([]client.Partition, error) {
	var all []client.Partition
	for _, text := range t.topics {
		topic, list, _ := strings.Cut(text, ":")
		indexes, err := parseIDs(list, ",")
		if err != nil {
			return nil, fmt.Errorf("--topic %s: %w", text, err)
		}
		partitions, err := c.Select(ctx, topic, indexes)
		if err != nil {
			return nil, err
		}
		all = append(all, partitions...)
	}
	return all, nil
}

func (t *groupsTool) deleteOffsets(ctx context.Context, c *client.Client) error {
	partitions, err := t.partitions(ctx, c)
	if err != nil {
		return err
	}
	var set kadm.TopicsSet
	for _, p := range partitions {
		set.Add(p.Topic, p.Index)
	}
	results, err := c.Admin.DeleteOffsets(ctx, t.groups[0], set)
	if err != nil {
		return client.Explained(err, "")
	}
	if slices.ContainsFunc(partitions, func(p client.Partition) bool { return results[p.Topic][p.Index] != nil }) {
		t.printf("\nError: Encountered some partition-level error, see the follow-up details.\n")
		err = errGroupRefused
	} else {
		t.printf("Request succeeded for deleting offsets from group %s.\n", t.groups[0])
	}
	width := widest(15, partitions, func(p client.Partition) string { return p.Topic })
	t.printf("\n%-*s %-10s %-15s", width, "TOPIC", "PARTITION", "STATUS")
	for _, p := range partitions {
		status := "Successful"
		if failure := results[p.Topic][p.Index]; failure != nil {
			status = "Error: " + exception(client.Explained(failure, ""))
		}
		t.printf("\n%-*s %-10d %-15s", width, p.Topic, p.Index, status)
	}
	t.printf("\n")
	return err
}
