package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// ShareType is what a listing gives as both the type and the protocol of a share group.
const ShareType = "share"

// Shares is a Client whose calls about a group's members and offsets are for share groups. A start offset stands for the committed one.
type Shares struct{ *Client }

// GroupOffsets is what is done alike to the offsets of every kind of group.
type GroupOffsets interface {
	Committed(ctx context.Context, group string) (map[Partition]kadm.Offset, error)
	PlanReset(ctx context.Context, group string, partitions []Partition, to Target) (map[Partition]int64, map[Partition]kadm.Offset, error)
	Commit(ctx context.Context, group string, offsets map[Partition]int64) error
}

// IsShareGroup is false after any failure, such as that of an older cluster. The call for the other kinds then gives its own.
func (c *Client) IsShareGroup(ctx context.Context, name string) bool {
	_, err := Shares{c}.Group(ctx, name)
	return err == nil
}

// OffsetsOf returns the calls that suit a group's kind.
func (c *Client) OffsetsOf(ctx context.Context, group string) GroupOffsets {
	if c.IsShareGroup(ctx, group) {
		return Shares{c}
	}
	return c
}

// Groups lists the share groups.
func (s Shares) Groups(ctx context.Context) ([]kadm.ListedGroup, error) {
	listed, err := s.Admin.ListGroups(ctx)
	maps.DeleteFunc(listed, func(_ string, g kadm.ListedGroup) bool { return g.ProtocolType != ShareType })
	return listed.Sorted(), err
}

// Group describes one, or fails with kerr.GroupIDNotFound.
func (s Shares) Group(ctx context.Context, name string) (Group, error) {
	described, err := s.Admin.DescribeShareGroups(ctx, name)
	g := described[name]
	if err = cmp.Or(err, g.Err); errors.Is(err, kerr.GroupIDNotFound) {
		return Group{}, &RefusedError{kerr.GroupIDNotFound, fmt.Sprintf("Share group %s not found.", name)}
	}
	group := Group{Name: name, State: g.GroupState, Assignor: g.Assignor, Members: []Member{}, Coordinator: g.Coordinator, Epoch: &g.GroupEpoch, TargetEpoch: &g.AssignmentEpoch}
	for _, m := range g.Members {
		group.Members = append(group.Members, Member{ID: m.MemberID, ClientID: m.ClientID, Host: m.ClientHost, Assigned: flatten(m.Assignment), Epoch: &m.MemberEpoch})
	}
	return group, Explained(err, "")
}

// A Start is where a share group stands in a partition: all below the offset is finished. What is unknown is nil.
type Start struct {
	Partition
	Offset      *int64 `json:"start"`
	Lag         *int64 `json:"lag"`
	LeaderEpoch *int32 `json:"-"`
}

// Starts covers the partitions in which a group has a state.
func (s Shares) Starts(ctx context.Context, group string) ([]Start, error) {
	described, err := s.Admin.DescribeShareGroupOffsets(ctx, group)
	err = cmp.Or(err, described[group].Err)
	found := map[Partition]kadm.ShareOffset{}
	for topic, partitions := range described[group].Offsets {
		for index, offset := range partitions {
			found[Partition{topic, index}], err = offset, cmp.Or(err, offset.Err)
		}
	}
	starts := []Start{}
	for _, p := range SortedPartitions(found) {
		o := found[p]
		start := Start{Partition: p, Offset: unlessNegative(o.StartOffset), Lag: unlessNegative(o.Lag)}
		if start.Offset != nil {
			start.LeaderEpoch = unlessNegative(o.LeaderEpoch)
		}
		starts = append(starts, start)
	}
	return starts, Explained(err, "")
}

func unlessNegative[T int32 | int64](n T) *T {
	if n < 0 {
		return nil
	}
	return &n
}

// Committed returns the start offsets that a group has.
func (s Shares) Committed(ctx context.Context, group string) (map[Partition]kadm.Offset, error) {
	starts, err := s.Starts(ctx, group)
	return offsetsIn(starts), err
}

func offsetsIn(starts []Start) map[Partition]kadm.Offset {
	offsets := map[Partition]kadm.Offset{}
	for _, start := range starts {
		if start.Offset != nil {
			offsets[start.Partition] = kadm.Offset{Topic: start.Topic, Partition: start.Index, At: *start.Offset}
		}
	}
	return offsets
}

// PlanReset returns a group's new starts and its present ones. With no partitions, it covers those in which the group has a state.
func (s Shares) PlanReset(ctx context.Context, group string, partitions []Partition, to Target) (map[Partition]int64, map[Partition]kadm.Offset, error) {
	g, err := s.Group(ctx, group)
	if err == nil && len(g.Members) > 0 {
		return nil, nil, &ActiveError{group, g.State}
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, nil, err
	}
	starts, err := s.Starts(ctx, group)
	if err != nil {
		return nil, nil, err
	}
	if partitions == nil {
		for _, start := range starts {
			partitions = append(partitions, start.Partition)
		}
	}
	planned, err := s.Locate(ctx, partitions, to, offsetsIn(starts))
	return planned, offsetsIn(starts), err
}

// Commit stores starts for a group that has no members, and creates it if need be.
func (s Shares) Commit(ctx context.Context, group string, offsets map[Partition]int64) error {
	var starts kadm.Offsets
	for p, offset := range offsets {
		starts.AddOffset(p.Topic, p.Index, offset, -1)
	}
	if len(starts) == 0 {
		return nil
	}
	results, err := s.Admin.AlterShareGroupOffsets(ctx, group, starts)
	for _, p := range SortedPartitions(offsets) {
		err = cmp.Or(err, results[p.Topic][p.Index])
	}
	if errors.Is(err, kerr.GroupIDNotFound) {
		return errNotShareGroup(group)
	}
	return Explained(err, "")
}

func errNotShareGroup(name string) error {
	return &RefusedError{kerr.GroupIDNotFound, fmt.Sprintf("Group '%s' is not a share group.", name)}
}

// CheckKind fails if a group of another kind has the name.
func (s Shares) CheckKind(ctx context.Context, name string) error {
	// A group that cannot be listed gets its refusal from the call that follows.
	if listed, _ := s.Admin.ListGroups(ctx); listed[name].Group != "" && listed[name].ProtocolType != ShareType {
		return errNotShareGroup(name)
	}
	return nil
}

// DeleteGroup deletes a share group that has no members, and never a group of another kind.
func (s Shares) DeleteGroup(ctx context.Context, name string) error {
	if _, err := s.Group(ctx, name); err != nil {
		return err
	}
	return s.Client.DeleteGroup(ctx, name)
}
