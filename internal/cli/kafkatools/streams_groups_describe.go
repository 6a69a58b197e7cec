package kafkatools

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/cli/client"
)

// flushTable is table for kafka-streams-groups, whose lines end with the line break.
func (r *run) flushTable(columns []column, rows [][]string) {
	var text strings.Builder
	(&run{out: &text}).table(columns, rows)
	r.printf("%s", strings.TrimPrefix(text.String(), "\n"))
}

func (t *streamsTool) describe(ctx context.Context, c *client.Client, groups []client.StreamsGroup) error {
	for _, g := range groups {
		switch {
		case t.Changed("state"):
			t.printState(g)
		case len(g.Members) == 0:
			// Kafka's tool prints nothing at all.
			t.warnf("Streams group '%s' has no active members.\n", g.Group.Group)
		case t.Changed("members"):
			t.printMembers(g)
		default:
			if err := t.printLag(ctx, c, g.AsGroup()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *streamsTool) printState(g client.StreamsGroup) {
	if len(g.Members) == 0 {
		t.printf("\nError: Streams group '%s' has no active members.\n", g.Group.Group)
	}
	verbose := t.Changed("verbose")
	t.flushTable([]column{
		growing("GROUP", 15), growing("COORDINATOR (ID)", 25), growing("ASSIGNOR", 15), fixed("STATE", 25),
		fixed("GROUP-EPOCH", 15).onlyIf(verbose), fixed("TARGET-ASSIGNMENT-EPOCH", 25).onlyIf(verbose), fixed("#MEMBERS", 0),
	}, [][]string{{
		g.Group.Group, fmt.Sprintf("%s:%d (%d)", g.Coordinator.Host, g.Coordinator.Port, g.Coordinator.NodeID), g.Assignor(), g.State,
		fmt.Sprint(g.Epoch), fmt.Sprint(g.AssignmentEpoch), fmt.Sprint(len(g.Members)),
	}})
}

func (t *streamsTool) printMembers(g client.StreamsGroup) {
	verbose := t.Changed("verbose")
	var rows [][]string
	for _, m := range g.Members {
		tasks := tasksText("", m.Assignment)
		if verbose {
			tasks += tasksText("TARGET-", m.TargetAssignment)
		}
		rows = append(rows, []string{
			g.Group.Group, fmt.Sprint(g.AssignmentEpoch), fmt.Sprint(g.Topology.Epoch), m.MemberID, "streams", fmt.Sprint(m.MemberEpoch), m.ProcessID, m.ClientID, tasks,
		})
	}
	t.flushTable([]column{
		growing("GROUP", 15), fixed("TARGET-ASSIGNMENT-EPOCH", 25).onlyIf(verbose), fixed("TOPOLOGY-EPOCH", 14).onlyIf(verbose), growing("MEMBER", 15),
		fixed("MEMBER-PROTOCOL", 15).onlyIf(verbose), fixed("MEMBER-EPOCH", 15).onlyIf(verbose), growing("PROCESS", 15), growing("CLIENT-ID", 15), fixed("ASSIGNMENTS", 0),
	}, rows)
}

// tasksText writes "ACTIVE: 0:[0,1]; 1:[0]; STANDBY: 1:[1]; ".
func tasksText(prefix string, tasks kmsg.StreamsAssignment) string {
	var text strings.Builder
	for i, runs := range [][]kmsg.TaskIDs{tasks.ActiveTasks, tasks.StandbyTasks, tasks.WarmupTasks} {
		if len(runs) > 0 {
			fmt.Fprintf(&text, "%s%s: ", prefix, []string{"ACTIVE", "STANDBY", "WARMUP"}[i])
		}
		for _, run := range runs {
			fmt.Fprintf(&text, "%s:[%s]; ", run.SubtopologyID, client.JoinIDs(run.Partitions))
		}
	}
	return text.String()
}

// printLag covers the partitions of the active tasks. Where nothing is committed, the lag is the whole log.
func (t *streamsTool) printLag(ctx context.Context, c *client.Client, g client.Group) error {
	positions, err := c.Positions(ctx, g)
	if err != nil {
		return err
	}
	positions = slices.DeleteFunc(positions, func(p client.Position) bool { return p.Member == "" })
	var partitions []client.Partition
	for _, p := range positions {
		partitions = append(partitions, p.Partition)
	}
	starts, err := c.Offsets(ctx, client.Earliest, partitions)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, p := range positions {
		if p.Lag == nil && p.End != nil {
			p.Lag = new(*p.End - starts[p.Partition])
		}
		rows = append(rows, []string{g.Name, p.Topic, fmt.Sprint(p.Index), orDash(p.Committed), orDash(p.LeaderEpoch), orDash(p.End), orDash(p.Lag)})
	}
	verbose := t.Changed("verbose")
	lag := fixed("OFFSET-LAG", 0)
	if verbose {
		lag.width = 15
	}
	t.flushTable([]column{
		growing("GROUP", 15), growing("TOPIC", 15), fixed("PARTITION", 10),
		fixed("CURRENT-OFFSET", 15).onlyIf(verbose), fixed("LEADER-EPOCH", 15).onlyIf(verbose), fixed("LOG-END-OFFSET", 15).onlyIf(verbose), lag,
	}, rows)
	return nil
}
