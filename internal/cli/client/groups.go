package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// A Group is a consumer group of either protocol. Classic ones have no epochs.
type Group struct {
	Name        string            `json:"name"`
	State       string            `json:"state"`
	Assignor    string            `json:"assignor"`
	Members     []Member          `json:"members"`
	Coordinator kadm.BrokerDetail `json:"-"`
	Epoch       *int32            `json:"-"`
	TargetEpoch *int32            `json:"-"`
}

// A Member is a consumer in a group.
type Member struct {
	ID         string      `json:"id"`
	InstanceID string      `json:"instanceId,omitempty"`
	ClientID   string      `json:"clientId"`
	Host       string      `json:"host"`
	Assigned   []Partition `json:"assigned"`
	Target     []Partition `json:"-"`
	Epoch      *int32      `json:"-"`
	// Tasks is nil unless it is a thread of a streams group.
	Tasks *Tasks `json:"tasks,omitempty"`
}

// Groups lists the consumer groups, leaving out those of Connect and the like.
func (c *Client) Groups(ctx context.Context) ([]kadm.ListedGroup, error) {
	return c.GroupsOf(ctx, "", "consumer")
}

// Group describes one, or fails with kerr.GroupIDNotFound.
func (c *Client) Group(ctx context.Context, name string) (Group, error) {
	// Whatever fails here, such as a classic group or an older Kafka, gets its answer below.
	modern, _ := c.Admin.DescribeConsumerGroups(ctx, name)
	if g, ok := modern[name]; ok && g.Err == nil {
		group := Group{name, g.State, g.AssignorName, []Member{}, g.Coordinator, &g.Epoch, &g.AssignmentEpoch}
		for _, m := range g.Members {
			group.Members = append(group.Members,
				Member{m.MemberID, Text(m.InstanceID), m.ClientID, m.ClientHost, flatten(m.Assignment), flatten(m.TargetAssignment), &m.MemberEpoch, nil})
		}
		return group, nil
	}
	classic, err := c.Admin.DescribeGroups(ctx, name)
	g := classic[name]
	if err = cmp.Or(err, g.Err); errors.Is(err, kerr.GroupIDNotFound) || g.State == "Dead" && err == nil {
		return Group{}, &RefusedError{kerr.GroupIDNotFound, fmt.Sprintf("Group %s not found.", name)}
	}
	group := Group{Name: name, State: g.State, Assignor: g.Protocol, Members: []Member{}, Coordinator: g.Coordinator}
	for _, m := range g.Members {
		var assigned kadm.TopicsSet
		if consumer, ok := m.Assigned.AsConsumer(); ok {
			for _, topic := range consumer.Topics {
				assigned.Add(topic.Topic, topic.Partitions...)
			}
		}
		group.Members = append(group.Members,
			Member{ID: m.MemberID, InstanceID: Text(m.InstanceID), ClientID: m.ClientID, Host: m.ClientHost, Assigned: flatten(assigned)})
	}
	return group, Explained(err, g.ErrMessage)
}

func flatten(set kadm.TopicsSet) []Partition {
	partitions := []Partition{}
	set.Sorted().Each(func(topic string, index int32) { partitions = append(partitions, Partition{topic, index}) })
	return partitions
}

// Committed returns a group's offsets.
func (c *Client) Committed(ctx context.Context, group string) (map[Partition]kadm.Offset, error) {
	fetched, err := c.Admin.FetchOffsets(ctx, group)
	committed := map[Partition]kadm.Offset{}
	fetched.Each(func(o kadm.OffsetResponse) {
		if o.Err == nil && o.At >= 0 {
			committed[Partition{o.Topic, o.Partition}] = o.Offset
		}
	})
	if errors.Is(err, kerr.GroupIDNotFound) {
		return committed, nil
	}
	return committed, Explained(cmp.Or(err, fetched.Error()), "")
}

// A Position is where a group stands in a partition. What is unknown is nil.
type Position struct {
	Partition
	Committed   *int64 `json:"committed"`
	End         *int64 `json:"end"`
	Lag         *int64 `json:"lag"`
	Member      string `json:"member,omitempty"`
	LeaderEpoch *int32 `json:"-"`
}

// Positions covers the partitions that a group has committed or assigned.
func (c *Client) Positions(ctx context.Context, g Group) ([]Position, error) {
	committed, err := c.Committed(ctx, g.Name)
	if err != nil {
		return nil, err
	}
	owners := map[Partition]string{}
	for partition := range committed {
		owners[partition] = ""
	}
	for _, m := range g.Members {
		for _, partition := range m.Assigned {
			owners[partition] = m.ID
		}
	}
	ends, _ := c.Offsets(ctx, Latest, SortedPartitions(owners)) // a partition with no leader has an unknown end
	positions := []Position{}
	for _, partition := range SortedPartitions(owners) {
		position := Position{Partition: partition, Member: owners[partition]}
		if end, ok := ends[partition]; ok {
			position.End = &end
		}
		if offset, ok := committed[partition]; ok {
			position.Committed = &offset.At
			if offset.LeaderEpoch >= 0 {
				position.LeaderEpoch = &offset.LeaderEpoch
			}
			if position.End != nil {
				position.Lag = new(*position.End - offset.At)
			}
		}
		positions = append(positions, position)
	}
	return positions, ctx.Err()
}

// DeleteGroup deletes one that has no members.
func (c *Client) DeleteGroup(ctx context.Context, name string) error {
	deleted, err := c.Admin.DeleteGroup(ctx, name)
	return Explained(err, deleted.ErrMessage)
}
