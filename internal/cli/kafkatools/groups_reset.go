package kafkatools

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"sazava/internal/cli/client"
	"sazava/internal/settings"
)

func scenarios() []string {
	return []string{"to-earliest", "to-latest", "to-current", "to-offset", "shift-by", "to-datetime", "by-duration", "from-file"}
}

func (t *groupsTool) declareReset() {
	t.Bool("to-earliest", false, "reset to the start")
	t.Bool("to-latest", false, "reset to the end")
	t.Bool("to-current", false, "reset to the committed offset")
	t.Int64("to-offset", 0, "reset to an offset")
	t.Int64("shift-by", 0, "move by so many records")
	t.String("to-datetime", "", "reset to a `time`, such as 2026-01-31T12:00:00.000")
	t.String("by-duration", "", "reset to a `duration` ago, such as PT1H30M")
	t.String("from-file", "", "reset to the offsets in a CSV `file`")
	t.Bool("dry-run", false, "only show the new offsets")
	t.Bool("execute", false, "store the new offsets")
	t.Bool("export", false, "show the new offsets as CSV")
}

func (t *groupsTool) reset(ctx context.Context, c *client.Client, offsets client.GroupOffsets) error {
	if len(t.given("dry-run", "execute")) == 0 {
		fmt.Fprintln(t.err, "WARN: No action will be performed as the --execute option is missing.")
	}
	var rows [][]string
	var status error
	for _, group := range t.groups {
		partitions, target, err := t.scope(ctx, c, group)
		if err != nil {
			return err
		}
		planned, _, err := offsets.PlanReset(ctx, group, partitions, target)
		if _, active := errors.AsType[*client.ActiveError](err); active {
			t.printf("\nError: %v\n", err)
			status = errGroupRefused
			continue
		}
		if err == nil && t.Changed("execute") {
			err = offsets.Commit(ctx, group, planned)
		}
		if err != nil {
			return err
		}
		for _, p := range client.SortedPartitions(planned) {
			rows = append(rows, []string{group, p.Topic, fmt.Sprint(p.Index), fmt.Sprint(planned[p])})
		}
	}
	if !t.Changed("export") {
		t.table([]column{growing("GROUP", 15), growing("TOPIC", 15), fixed("PARTITION", 10), fixed("NEW-OFFSET", 0)}, rows)
		return status
	}
	if t.Changed("group") && len(t.groups) == 1 {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	defer t.printf("\n")
	return errors.Join(csv.NewWriter(t.out).WriteAll(rows), status)
}

// scope returns nil partitions for all that the group has offsets for.
func (t *groupsTool) scope(ctx context.Context, c *client.Client, group string) ([]client.Partition, client.Target, error) {
	scenario := t.given(scenarios()...)[0]
	value := t.Lookup(scenario).Value.String()
	if scenario == "from-file" {
		offsets, err := readOffsets(value, group)
		return append([]client.Partition{}, client.SortedPartitions(offsets)...), client.Target{Offset: func(p client.Partition) int64 { return offsets[p] }}, err
	}
	target, err := parseTarget(scenario, value, time.Now())
	if err != nil {
		return nil, target, err
	}
	partitions, err := t.partitions(ctx, c)
	return partitions, target, err
}

func parseTarget(scenario, value string, now time.Time) (client.Target, error) {
	switch scenario {
	case "to-earliest":
		return client.Target{Time: new(client.Earliest)}, nil
	case "to-latest":
		return client.Target{Time: new(client.Latest)}, nil
	case "to-offset":
		offset, err := strconv.ParseInt(value, 10, 64)
		return client.Target{Offset: func(client.Partition) int64 { return offset }}, err
	case "shift-by":
		shift, err := strconv.ParseInt(value, 10, 64)
		return client.Target{Shift: &shift}, err
	case "by-duration":
		ago, ok := settings.ParseISODuration(value)
		if !ok {
			return client.Target{}, fmt.Errorf("--by-duration %s is not like P1DT2H30M", value)
		}
		return client.Target{Time: new(max(0, now.Add(-ago).UnixMilli()))}, nil
	case "to-datetime":
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07"} {
			if at, err := time.Parse("2006-01-02T15:04:05"+zone, value); err == nil {
				return client.Target{Time: new(max(0, at.UnixMilli()))}, nil
			}
		}
		return client.Target{}, fmt.Errorf("--to-datetime %s is not like 2026-01-31T12:00:00.000", value)
	}
	return client.Target{}, nil
}

// readOffsets reads lines of "topic,partition,offset", which may begin with a group.
func readOffsets(path, group string) (map[client.Partition]int64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	offsets, err := client.ReadOffsets(bytes.NewReader(text), group)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return offsets, nil
}
