package integration

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A member is a group's only one. It never joins again, as a real consumer
// would, so it shows whether the coordinator still knows it.
type member struct {
	id         string
	generation int32
}

func (s *site) join(t *testing.T) (m member) {
	t.Helper()
	s.afresh(t, func(ctx context.Context, client *kgo.Client) error {
		join := kmsg.NewPtrJoinGroupRequest()
		join.Group, join.MemberID, join.ProtocolType = group, m.id, "test"
		join.SessionTimeoutMillis, join.RebalanceTimeoutMillis = 600_000, 10_000
		join.Protocols = []kmsg.JoinGroupRequestProtocol{{Name: "any"}}
		joined, err := join.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		m = member{joined.MemberID, joined.Generation}
		if err := kerr.ErrorForCode(joined.ErrorCode); err != nil {
			return err
		}
		sync := kmsg.NewPtrSyncGroupRequest()
		sync.Group, sync.MemberID, sync.Generation = group, m.id, m.generation
		sync.ProtocolType, sync.Protocol = joined.ProtocolType, joined.Protocol
		synced, err := sync.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(synced.ErrorCode)
	})
	return m
}

func (m member) heartbeat(ctx context.Context, client *kgo.Client) error {
	request := kmsg.NewPtrHeartbeatRequest()
	request.Group, request.MemberID, request.Generation = group, m.id, m.generation
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

func (m member) commit(ctx context.Context, client *kgo.Client, offset int64) error {
	described, err := kadm.NewClient(client).ListTopics(ctx, topic)
	if err != nil {
		return err
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group, request.MemberID, request.Generation = group, m.id, m.generation
	request.Topics = []kmsg.OffsetCommitRequestTopic{{
		Topic: topic, TopicID: described[topic].ID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}},
	}}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}
