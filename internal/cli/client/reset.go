package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// A Target says where in a partition to go. One of its fields is set; with none, a group stays where it is.
type Target struct {
	// Time is in milliseconds, or Earliest or Latest.
	Time *int64
	// Shift counts from the group's committed offset.
	Shift *int64
	// Offset gives an exact one.
	Offset func(Partition) int64
}

// Locate turns a target into offsets that are within each log.
func (c *Client) Locate(ctx context.Context, partitions []Partition, to Target, committed map[Partition]kadm.Offset) (map[Partition]int64, error) {
	starts, errStarts := c.Offsets(ctx, Earliest, partitions)
	ends, errEnds := c.Offsets(ctx, Latest, partitions)
	err := cmp.Or(errStarts, errEnds)
	var timed map[Partition]int64
	if to.Time != nil && err == nil {
		timed, err = c.Offsets(ctx, *to.Time, partitions)
	}
	if err != nil {
		return nil, err
	}
	located := map[Partition]int64{}
	for _, p := range partitions {
		offset := ends[p]
		current, known := committed[p]
		switch {
		case to.Time != nil:
			if timed[p] >= 0 {
				offset = timed[p]
			}
		case to.Offset != nil:
			offset = to.Offset(p)
		case to.Shift != nil && !known:
			return nil, fmt.Errorf("cannot shift the offset of %v: the group has none", p)
		case to.Shift != nil:
			offset = current.At + min(*to.Shift, ends[p])
		case known:
			offset = current.At
		}
		located[p] = min(max(offset, starts[p]), ends[p])
	}
	return located, nil
}

// PlanReset returns a group's new offsets and its present ones. With no
// partitions, it covers those for which the group has offsets.
func (c *Client) PlanReset(ctx context.Context, group string, partitions []Partition, to Target) (map[Partition]int64, map[Partition]kadm.Offset, error) {
	g, err := c.AnyGroup(ctx, group)
	if err == nil && g.State != "Empty" {
		return nil, nil, &ActiveError{group, g.State}
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil, err
	}
	committed, err := c.Committed(ctx, group)
	if err != nil {
		return nil, nil, err
	}
	if partitions == nil {
		partitions = SortedPartitions(committed)
	}
	planned, err := c.Locate(ctx, partitions, to, committed)
	return planned, committed, err
}

// An ActiveError refuses a change of offsets under running consumers.
type ActiveError struct{ Group, State string }

func (e *ActiveError) Error() string {
	return fmt.Sprintf("Assignments can only be reset if the group '%s' is inactive, but the current state is %s.", e.Group, e.State)
}

// Commit stores offsets for a group that has no members.
func (c *Client) Commit(ctx context.Context, group string, offsets map[Partition]int64) error {
	var commit kadm.Offsets
	for p, offset := range offsets {
		commit.AddOffset(p.Topic, p.Index, offset, -1)
	}
	if len(commit) == 0 {
		return nil
	}
	return Explained(c.Admin.CommitAllOffsets(ctx, group, commit), "")
}

// Select returns some partitions of a topic, or with no indexes, all.
func (c *Client) Select(ctx context.Context, topic string, indexes []int32) ([]Partition, error) {
	m, err := c.Metadata(ctx, topic)
	if err != nil || len(indexes) == 0 {
		return PartitionsOf(m.Topics), err
	}
	var partitions []Partition
	for _, index := range indexes {
		if _, ok := m.Topics[topic].Partitions[index]; !ok {
			return nil, &RefusedError{kerr.UnknownTopicOrPartition, fmt.Sprintf("topic %q has no partition %d", topic, index)}
		}
		partitions = append(partitions, Partition{topic, index})
	}
	return partitions, nil
}
