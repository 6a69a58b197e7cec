package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/streamsadmin"
	"sazava/internal/wake"
)

// coordinatorPause is the wait before a coordinator that is moving or loading is asked again.
const coordinatorPause = 200 * time.Millisecond

// A StreamsGroup is a Kafka Streams application whose tasks the broker assigns.
type StreamsGroup struct {
	streamsadmin.Group
	Coordinator kadm.BrokerDetail
}

// Tasks are those of one member of a streams group.
type Tasks struct {
	Process string   `json:"process"`
	Active  []string `json:"active"`
	Standby []string `json:"standby"`
}

// GroupsOf lists the groups that have one of some protocol types.
func (c *Client) GroupsOf(ctx context.Context, protocolTypes ...string) ([]kadm.ListedGroup, error) {
	listed, err := c.Admin.ListGroups(ctx)
	return slices.DeleteFunc(listed.Sorted(), func(g kadm.ListedGroup) bool { return !slices.Contains(protocolTypes, g.ProtocolType) }), err
}

// StreamsGroup describes one, or fails with kerr.GroupIDNotFound.
func (c *Client) StreamsGroup(ctx context.Context, name string) (StreamsGroup, error) {
	for {
		found := c.Admin.FindGroupCoordinators(ctx, name)[name]
		if found.Err != nil {
			return StreamsGroup{}, Explained(found.Err, found.ErrMessage)
		}
		g, err := streamsadmin.Describe(ctx, c.Client, found.NodeID, name)
		if !kerr.IsRetriable(err) || wake.Sleep(ctx, coordinatorPause) != nil {
			return StreamsGroup{g, kadm.BrokerDetail{NodeID: found.NodeID, Host: found.Host, Port: found.Port}}, err
		}
	}
}

// AnyGroup is Group, but describes a streams group too.
func (c *Client) AnyGroup(ctx context.Context, name string) (Group, error) {
	group, err := c.Group(ctx, name)
	if !errors.Is(err, kerr.GroupIDNotFound) {
		return group, err
	}
	// A broker that has no streams groups fails in a way of its own, and the first answer stands.
	g, errStreams := c.StreamsGroup(ctx, name)
	if errStreams == nil {
		return g.AsGroup(), nil
	} else if errors.Is(errStreams, kerr.TopicAuthorizationFailed) {
		err = errStreams
	}
	return group, err
}

// AsGroup gives each member the partitions that its active tasks read.
func (g StreamsGroup) AsGroup() Group {
	group := Group{
		Name: g.Group.Group, State: g.State, Assignor: g.Assignor(), Members: []Member{},
		Coordinator: g.Coordinator, Epoch: &g.Epoch, TargetEpoch: &g.AssignmentEpoch,
	}
	for _, m := range g.Members {
		group.Members = append(group.Members, Member{
			ID: m.MemberID, InstanceID: Text(m.InstanceID), ClientID: m.ClientID, Host: m.ClientHost, Epoch: &m.MemberEpoch,
			Assigned: flatten(g.Partitions(m.Assignment.ActiveTasks)), Target: flatten(g.Partitions(m.TargetAssignment.ActiveTasks)),
			Tasks: &Tasks{m.ProcessID, streamsadmin.TaskNames(m.Assignment.ActiveTasks), streamsadmin.TaskNames(m.Assignment.StandbyTasks)},
		})
	}
	return group
}
