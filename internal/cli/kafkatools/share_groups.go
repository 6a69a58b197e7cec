package kafkatools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

// A shareGroupsTool has kafka-consumer-groups' ways to name groups, partitions and positions.
type shareGroupsTool struct {
	groupsTool
	shares client.Shares
}

func shareGroups(ctx context.Context, r *run) error {
	t := shareGroupsTool{groupsTool: groupsTool{run: r}}
	properties := r.connection()
	r.Bool("list", false, "list share groups")
	r.Bool("describe", false, "show a group's start offsets and lag")
	r.Bool("delete", false, "delete groups")
	r.Bool("reset-offsets", false, "give a group new start offsets; needs --dry-run or --execute")
	r.Bool("delete-offsets", false, "delete a group's offsets for topics")
	r.StringArrayVar(&t.groups, "group", nil, "a group's `name`")
	r.Bool("all-groups", false, "every share group")
	r.StringArrayVar(&t.topics, "topic", nil, "a topic, or for a reset some partitions as `topic:0,1`")
	r.Bool("all-topics", false, "every topic for which the group has offsets")
	r.Bool("members", false, "describe the members")
	r.Bool("offsets", false, "describe the offsets, which is the default")
	r.Bool("verbose", false, "describe epochs too")
	t.states = r.optional("state", everything, "describe the state; with --list, show or choose states")
	r.Int64("timeout", 0, "has no effect")
	t.declareReset()
	if err := r.parse("List, describe and delete share groups, and change their offsets."); err != nil {
		return err
	}
	action, err := r.oneOf("action", "list", "describe", "delete", "reset-offsets", "delete-offsets")
	if err := cmp.Or(err, t.check(), t.needs("reset-offsets", "execute", "dry-run"), t.excludes("reset-offsets", "all-groups")); err != nil {
		return err
	}
	if (action == "reset-offsets" || action == "delete-offsets") && len(t.groups) > 1 {
		return fmt.Errorf("--%s takes one --group", action)
	}
	return r.admin(ctx, properties, func(ctx context.Context, c *client.Client) error {
		t.shares = client.Shares{Client: c}
		err := t.act(ctx, action)
		if _, said := errors.AsType[exitError](err); err != nil && !said {
			r.printf("\nError: Executing share group command failed due to %s\n", exception(err))
			return errGroupRefused
		}
		return err
	})
}

func (t *shareGroupsTool) act(ctx context.Context, action string) error {
	if action == "list" || t.Changed("all-groups") {
		listed, err := t.shares.Groups(ctx)
		if err != nil {
			return err
		}
		if action == "list" {
			return t.listShared(listed)
		}
		for _, group := range listed {
			t.groups = append(t.groups, group.Group)
		}
	}
	slices.Sort(t.groups)
	switch action {
	case "describe":
		return t.describeShared(ctx)
	case "reset-offsets":
		return t.resetShared(ctx, t.groups[0])
	case "delete-offsets":
		return t.deleteSharedOffsets(ctx, t.groups[0])
	}
	return t.deleteEach(ctx, client.ShareType, t.shares.DeleteGroup)
}

func (t *shareGroupsTool) listShared(groups []kadm.ListedGroup) error {
	states := split(strings.ToLower(*t.states), ",")
	if slices.ContainsFunc(states, func(state string) bool { return state != "dead" && state != "empty" && state != "stable" }) {
		t.warnf("Invalid state list '%s'. Valid states are: Dead, Empty, Stable\n", *t.states)
		return exitError(1)
	}
	groups = slices.DeleteFunc(groups, func(g kadm.ListedGroup) bool {
		return len(states) > 0 && !slices.Contains(states, strings.ToLower(g.State))
	})
	width := widest(15, groups, func(g kadm.ListedGroup) string { return g.Group })
	if t.Changed("state") {
		t.printf("%-*s STATE\n", width, "GROUP")
	}
	for _, g := range groups {
		if t.Changed("state") {
			t.printf("%-*s %s\n", width, g.Group, g.State)
		} else {
			t.printf("%s\n", g.Group)
		}
	}
	return nil
}

func (t *shareGroupsTool) describeShared(ctx context.Context) error {
	verbose := t.Changed("verbose")
	for _, name := range t.groups {
		g, err := t.shares.Group(ctx, name)
		if err != nil {
			return err
		}
		if len(g.Members) == 0 && len(t.given("state", "members")) > 0 {
			t.warnf("\nShare group '%s' has no active members.\n", name)
		}
		switch {
		case t.Changed("state"):
			t.table([]column{
				growing("GROUP", 15), growing("COORDINATOR (ID)", 25), fixed("STATE", 15),
				fixed("GROUP-EPOCH", 12).onlyIf(verbose), fixed("ASSIGNMENT-EPOCH", 17).onlyIf(verbose), fixed("#MEMBERS", 0),
			}, [][]string{{
				g.Name, fmt.Sprintf("%s:%d  (%d)", g.Coordinator.Host, g.Coordinator.Port, g.Coordinator.NodeID), g.State, orDash(g.Epoch), orDash(g.TargetEpoch), fmt.Sprint(len(g.Members)),
			}})
		case t.Changed("members"):
			t.printSharers(g)
		default:
			if err := t.printStarts(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *shareGroupsTool) printSharers(g client.Group) {
	var rows [][]string
	for _, m := range g.Members {
		rows = append(rows, []string{g.Name, m.ID, m.Host, m.ClientID, fmt.Sprint(len(m.Assigned)), orDash(m.Epoch), assignmentText(m.Assigned)})
	}
	if len(rows) > 0 {
		t.table([]column{
			growing("GROUP", 15), growing("CONSUMER-ID", 15), growing("HOST", 15), growing("CLIENT-ID", 15), fixed("#PARTITIONS", 12),
			fixed("MEMBER-EPOCH", 13).onlyIf(t.Changed("verbose")), fixed("ASSIGNMENT", 0),
		}, rows)
	}
}

func (t *shareGroupsTool) printStarts(ctx context.Context, group string) error {
	starts, err := t.shares.Starts(ctx, group)
	if err != nil {
		return err
	}
	if len(starts) == 0 {
		t.printf("\nShare group '%s' has no offset information.\n", group)
		return nil
	}
	var rows [][]string
	for _, s := range starts {
		rows = append(rows, []string{group, s.Topic, fmt.Sprint(s.Index), orDash(s.LeaderEpoch), orDash(s.Offset), orDash(s.Lag)})
	}
	t.table([]column{
		growing("GROUP", 15), growing("TOPIC", 15), fixed("PARTITION", 10), fixed("LEADER-EPOCH", 13).onlyIf(t.Changed("verbose")), fixed("START-OFFSET", 13), fixed("LAG", 0),
	}, rows)
	return nil
}

func (t *shareGroupsTool) resetShared(ctx context.Context, group string) error {
	if g, err := t.shares.Group(ctx, group); err == nil && len(g.Members) > 0 {
		t.warnf("Share group '%s' is not empty.\n", group)
		return exitError(1)
	}
	return t.reset(ctx, t.shares.Client, t.shares)
}

func (t *shareGroupsTool) deleteSharedOffsets(ctx context.Context, group string) error {
	topics := slices.Compact(slices.Sorted(slices.Values(t.topics)))
	req := &kmsg.DeleteShareGroupOffsetsRequest{GroupID: group}
	for _, topic := range topics {
		req.Topics = append(req.Topics, kmsg.DeleteShareGroupOffsetsRequestTopic{Topic: topic})
	}
	results := map[string]error{}
	resp, err := req.RequestWith(ctx, t.shares.Client)
	if err == nil {
		err = client.Explained(kerr.ErrorForCode(resp.ErrorCode), client.Text(resp.ErrorMessage))
		for _, topic := range resp.Topics {
			results[topic.Topic] = client.Explained(kerr.ErrorForCode(topic.ErrorCode), client.Text(topic.ErrorMessage))
		}
	}
	if err != nil {
		t.printf("\nError: %v\n", err)
	}
	var rows [][]string
	for _, topic := range topics {
		status := "Successful"
		if failure := cmp.Or(err, results[topic]); failure != nil {
			status = fmt.Sprint("Error: ", failure)
		}
		rows = append(rows, []string{topic, status})
	}
	t.table([]column{growing("TOPIC", 15), fixed("STATUS", 0)}, rows)
	return nil
}
