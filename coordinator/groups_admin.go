package coordinator

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
	"sazava/coordinator/share/members"
)

// ListGroups returns the groups that this broker coordinates.
func (c *Coordinator) ListGroups(ctx context.Context) ([]kmsg.ListGroupsResponseGroup, error) {
	var groups []kmsg.ListGroupsResponseGroup
	err := c.groups.Each(ctx, func(m *group.Machine, _ time.Time) shard.Decision {
		groups = append(groups, m.List()...)
		return shard.Decision{}
	})
	if errors.Is(err, kerr.NotCoordinator) {
		// A shard moved meanwhile. Clients retry only on codes that do not send them elsewhere.
		err = kerr.CoordinatorNotAvailable
	}
	if err != nil {
		return nil, err
	}
	return groups, nil
}

// DescribeClassicGroup returns GROUP_ID_NOT_FOUND for a consumer group.
func (c *Coordinator) DescribeClassicGroup(ctx context.Context, id string) (kmsg.DescribeGroupsResponseGroup, error) {
	return describeGroup(ctx, c, id, (*group.Machine).DescribeClassic)
}

// DescribeConsumerGroup returns GROUP_ID_NOT_FOUND for a classic group.
func (c *Coordinator) DescribeConsumerGroup(ctx context.Context, id string) (kmsg.ConsumerGroupDescribeResponseGroup, error) {
	return describeGroup(ctx, c, id, (*group.Machine).DescribeConsumer)
}

func describeGroup[D any](ctx context.Context, c *Coordinator, id string, describe func(*group.Machine, string) (D, error)) (D, error) {
	var described, none D
	err := c.decideGroup(ctx, id, func(m *group.Machine) (err error) {
		described, err = describe(m, id)
		return err
	})
	if err != nil {
		return none, err
	}
	return described, nil
}

// DeleteGroup removes a group that has no members, with its offsets.
func (c *Coordinator) DeleteGroup(ctx context.Context, id string) error {
	err := c.decideGroup(ctx, id, func(m *group.Machine) error {
		if members.Exists(m, id) {
			return errShareGroup
		}
		return m.Delete(id)
	})
	if errors.Is(err, errShareGroup) {
		return c.deleteShareGroup(ctx, id)
	}
	return err
}
