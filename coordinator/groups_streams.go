package coordinator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/streams"
	"sazava/coordinator/streams/topology"
	"sazava/internal/kafkaerr"
)

// A TopicCreator creates a topology's internal topics with the rights of the member that needs them.
type TopicCreator func(context.Context, []kmsg.CreateTopicsRequestTopic) error

// StreamsGroupHeartbeat serves a member that uses the protocol of KIP-1071.
func (c *Coordinator) StreamsGroupHeartbeat(ctx context.Context, heartbeat *streams.Heartbeat, create TopicCreator) (resp *kmsg.StreamsGroupHeartbeatResponse, err error) {
	serve := func(m *group.Machine) (err error) {
		resp, err = heartbeat.Serve(m)
		return err
	}
	err = c.decideGroup(ctx, heartbeat.Group, serve)
	if unready, ok := errors.AsType[*streams.UnreadyError](err); ok {
		if err = c.prepareTopics(ctx, heartbeat, unready.Topology, create); err == nil {
			err = c.decideGroup(ctx, heartbeat.Group, serve)
		}
	}
	if err != nil {
		return nil, group.MembershipError(err)
	}
	if fault := streams.TopicFault(resp); fault != "" {
		c.unreadyStreams.Note(time.Now(), fmt.Sprintf("%.200s: %s", heartbeat.Group, fault))
	}
	return resp, nil
}

// prepareTopics runs before the heartbeat takes effect, so that a new application need not wait out another for its topics.
func (c *Coordinator) prepareTopics(ctx context.Context, heartbeat *streams.Heartbeat, t *topology.Topology, create TopicCreator) error {
	ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
	defer cancel()
	image, err := c.options.CurrentImage(ctx)
	if err != nil {
		return kafkaerr.New(kerr.CoordinatorLoadInProgress, "cannot tell yet which of the topology's topics exist: %w", err)
	}
	if missing := t.Resolve(topology.PartitionsIn(image)).Missing; len(missing) > 0 {
		err = create(ctx, missing)
	}
	heartbeat.Confirm(err)
	return nil
}

// DescribeStreamsGroup returns GROUP_ID_NOT_FOUND for a group of another kind.
func (c *Coordinator) DescribeStreamsGroup(ctx context.Context, id string) (kmsg.StreamsGroupDescribeResponseGroup, error) {
	return describeGroup(ctx, c, id, streams.Describe)
}

// ObserveStreams returns a streams group whose members have lately been told that its topics are not in order, or "".
func (c *Coordinator) ObserveStreams(now time.Time) string { return c.unreadyStreams.Observe(now) }
