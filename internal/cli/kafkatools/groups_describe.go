package kafkatools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"sazava/internal/cli/client"
)

// A column has a fixed width, or one that grows with its cells.
type column struct {
	title  string
	width  int
	grows  bool
	hidden bool
}

func fixed(title string, width int) column   { return column{title: title, width: width} }
func growing(title string, least int) column { return column{title: title, width: least, grows: true} }

func (c column) onlyIf(shown bool) column {
	c.hidden = !shown
	return c
}

// table prints as Kafka's tools do: each line begins with the line break.
func (r *run) table(columns []column, rows [][]string) {
	var titles []string
	for i, c := range columns {
		titles = append(titles, c.title)
		if c.grows {
			columns[i].width = widest(c.width, rows, func(row []string) string { return row[i] })
		}
	}
	for _, row := range slices.Concat([][]string{titles}, rows) {
		var cells []string
		for i, c := range columns {
			if !c.hidden {
				cells = append(cells, fmt.Sprintf("%-*s", c.width, row[i]))
			}
		}
		r.printf("\n%s", strings.Join(cells, " "))
	}
	r.printf("\n")
}

func orDash[T int32 | int64](number *T) string {
	if number == nil {
		return "-"
	}
	return fmt.Sprint(*number)
}

func (t *groupsTool) describe(ctx context.Context, c *client.Client) error {
	for _, name := range t.groups {
		g, err := c.Group(ctx, name)
		if err != nil {
			return err
		}
		switch g.State {
		case "Empty":
			t.warnf("\nConsumer group '%s' has no active members.\n", name)
		case "Stable":
		default:
			t.warnf("\nWarning: Consumer group '%s' is rebalancing.\n", name)
		}
		switch {
		case t.Changed("state"):
			t.printState(g)
		case t.Changed("members"):
			t.printMembers(g)
		default:
			positions, err := c.Positions(ctx, g)
			if err != nil {
				return err
			}
			t.printPositions(g, positions)
		}
	}
	return nil
}

func (t *groupsTool) printState(g client.Group) {
	verbose := t.Changed("verbose")
	t.table([]column{
		growing("GROUP", 15), growing("COORDINATOR (ID)", 25), fixed("ASSIGNMENT-STRATEGY", 20), fixed("STATE", 20),
		fixed("GROUP-EPOCH", 15).onlyIf(verbose), fixed("TARGET-ASSIGNMENT-EPOCH", 25).onlyIf(verbose), fixed("#MEMBERS", 0),
	}, [][]string{{
		g.Name, fmt.Sprintf("%s:%d  (%d)", g.Coordinator.Host, g.Coordinator.Port, g.Coordinator.NodeID), cmp.Or(g.Assignor, "-"), g.State,
		orDash(g.Epoch), orDash(g.TargetEpoch), fmt.Sprint(len(g.Members)),
	}})
}

func (t *groupsTool) printMembers(g client.Group) {
	var rows [][]string
	for _, m := range g.Members {
		rows = append(rows, []string{
			g.Name, m.ID, cmp.Or(m.InstanceID, "-"), m.Host, m.ClientID, fmt.Sprint(len(m.Assigned)), "",
			orDash(m.Epoch), assignmentText(m.Assigned), orDash(g.TargetEpoch), assignmentText(m.Target),
		})
	}
	verbose := t.Changed("verbose")
	static := slices.ContainsFunc(g.Members, func(m client.Member) bool { return m.InstanceID != "" })
	t.table([]column{
		growing("GROUP", 15), growing("CONSUMER-ID", 15), growing("GROUP-INSTANCE-ID", 17).onlyIf(static), growing("HOST", 15),
		growing("CLIENT-ID", 15), fixed("#PARTITIONS", 15), fixed("", 0).onlyIf(!verbose),
		fixed("CURRENT-EPOCH", 15).onlyIf(verbose), growing("CURRENT-ASSIGNMENT", 20).onlyIf(verbose),
		fixed("TARGET-EPOCH", 15).onlyIf(verbose), growing("TARGET-ASSIGNMENT", 20).onlyIf(verbose),
	}, rows)
}

// assignmentText writes "a:0,1;b:0".
func assignmentText(partitions []client.Partition) string {
	byTopic := map[string][]int32{}
	for _, p := range partitions {
		byTopic[p.Topic] = append(byTopic[p.Topic], p.Index)
	}
	var topics []string
	for _, topic := range client.SortedKeys(byTopic) {
		topics = append(topics, topic+":"+client.JoinIDs(byTopic[topic]))
	}
	return cmp.Or(strings.Join(topics, ";"), "-")
}

func (t *groupsTool) printPositions(g client.Group, positions []client.Position) {
	members := map[string]client.Member{"": {ID: "-", Host: "-", ClientID: "-"}}
	for _, m := range g.Members {
		members[m.ID] = m
	}
	var rows [][]string
	for _, p := range positions {
		m := members[p.Member]
		rows = append(rows, []string{
			g.Name, p.Topic, fmt.Sprint(p.Index), orDash(p.LeaderEpoch), orDash(p.Committed), orDash(p.End), orDash(p.Lag), m.ID, m.Host, m.ClientID,
		})
	}
	if len(rows) > 0 {
		t.table([]column{
			growing("GROUP", 15), growing("TOPIC", 15), fixed("PARTITION", 10), fixed("LEADER-EPOCH", 15).onlyIf(t.Changed("verbose")),
			fixed("CURRENT-OFFSET", 15), fixed("LOG-END-OFFSET", 15), fixed("LAG", 15),
			growing("CONSUMER-ID", 15), growing("HOST", 15), fixed("CLIENT-ID", 0),
		}, rows)
	}
}
