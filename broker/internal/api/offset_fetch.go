package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) offsetFetch(ctx context.Context, call *protocol.Call, req *kmsg.OffsetFetchRequest) *kmsg.OffsetFetchResponse {
	if req.Version < 8 {
		return s.offsetFetchOfOneGroup(ctx, s.access(call), req)
	}
	resp := kmsg.NewPtrOffsetFetchResponse()
	topics := &offsetTopics{server: s, access: s.access(call), byID: req.Version >= 10}
	for _, group := range withoutRepeats(req.Groups, func(g kmsg.OffsetFetchRequestGroup) string { return g.Group }) {
		fetched, err := s.fetchOffsets(ctx, topics, group, req.RequireStable)
		resp.Groups = append(resp.Groups, kmsg.OffsetFetchResponseGroup{Group: group.Group, Topics: fetched, ErrorCode: kafkaerr.Code(err)})
	}
	return resp
}

func (s *Server) offsetFetchOfOneGroup(ctx context.Context, access access, req *kmsg.OffsetFetchRequest) *kmsg.OffsetFetchResponse {
	group := kmsg.NewOffsetFetchRequestGroup()
	group.Group = req.Group
	if req.Topics != nil || req.Version < 2 {
		group.Topics = make([]kmsg.OffsetFetchRequestGroupTopic, len(req.Topics))
	}
	for i, t := range req.Topics {
		group.Topics[i] = kmsg.OffsetFetchRequestGroupTopic{Topic: t.Topic, Partitions: t.Partitions}
	}
	fetched, err := s.fetchOffsets(ctx, &offsetTopics{server: s, access: access}, group, req.RequireStable)
	if err != nil && req.Version < 2 {
		fetched = refusedOffsets(req.Topics, err)
	}
	resp := &kmsg.OffsetFetchResponse{ErrorCode: kafkaerr.Code(err)}
	for _, t := range fetched {
		topic := kmsg.OffsetFetchResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

// refusedOffsets is for the versions that have no field for the group's error.
func refusedOffsets(topics []kmsg.OffsetFetchRequestTopic, err error) []kmsg.OffsetFetchResponseGroupTopic {
	refused := make([]kmsg.OffsetFetchResponseGroupTopic, len(topics))
	for i, t := range topics {
		refused[i].Topic = t.Topic
		for _, partition := range t.Partitions {
			o := group.NoOffset(metadata.TopicPartition{Partition: partition}, metadata.TopicID{})
			o.Err = err
			refused[i].Partitions = append(refused[i].Partitions, fetchedOffset(o))
		}
	}
	return refused
}

func (s *Server) fetchOffsets(ctx context.Context, topics *offsetTopics, asked kmsg.OffsetFetchRequestGroup, stable bool) ([]kmsg.OffsetFetchResponseGroupTopic, error) {
	if err := topics.access.check(acl.GroupDescribe, asked.Group); err != nil {
		return nil, err
	}
	fetch := &group.Fetch{Group: asked.Group, RequireStable: stable, All: asked.Topics == nil}
	if asked.MemberID != nil {
		fetch.Member = &group.Identity{MemberID: *asked.MemberID, Epoch: asked.MemberEpoch}
	} else if asked.MemberEpoch >= 0 {
		fetch.Member = &group.Identity{Epoch: asked.MemberEpoch}
	}
	for _, t := range asked.Topics {
		if err := topics.awaitReplaced(ctx, t.Topic); err != nil {
			return nil, err
		}
		fetch.Offsets = appendWantedOffsets(ctx, fetch.Offsets, topics, t)
	}
	fetch.Offsets = withoutRepeats(fetch.Offsets, func(o group.Offset) group.Offset { return o })
	if err := s.Coordinator.FetchOffsets(ctx, fetch); err != nil {
		return nil, err
	}
	if fetch.All {
		latest := s.Controller.Latest()
		fetch.Offsets = slices.DeleteFunc(fetch.Offsets, func(o group.Offset) bool {
			return latest.TopicByID(o.TopicID) == nil || !topics.access.has(acl.TopicDescribe, o.Topic)
		})
	}
	var fetched []kmsg.OffsetFetchResponseGroupTopic
	for i, o := range fetch.Offsets {
		if i == 0 || o.Topic != fetch.Offsets[i-1].Topic || o.TopicID != fetch.Offsets[i-1].TopicID {
			fetched = append(fetched, kmsg.OffsetFetchResponseGroupTopic{Topic: o.Topic, TopicID: o.TopicID})
		}
		last := &fetched[len(fetched)-1]
		last.Partitions = append(last.Partitions, fetchedOffset(o))
	}
	return fetched, nil
}

// appendWantedOffsets takes an unknown name or partition for one with no offset: the Java client throws on an error.
func appendWantedOffsets(ctx context.Context, offsets []group.Offset, topics *offsetTopics, t kmsg.OffsetFetchRequestGroupTopic) []group.Offset {
	wanted := group.NoOffset(metadata.TopicPartition{Topic: t.Topic}, t.TopicID)
	if topics.byID {
		if topic := topics.find(ctx, "", t.TopicID); topic != nil {
			wanted.Topic = topic.Name
		} else {
			wanted.Err = kerr.UnknownTopicID
		}
	}
	if wanted.Err == nil {
		wanted.Err = topics.access.check(acl.TopicDescribe, wanted.Topic)
	}
	for _, wanted.Partition = range t.Partitions {
		offsets = append(offsets, wanted)
	}
	return offsets
}

func fetchedOffset(o group.Offset) kmsg.OffsetFetchResponseGroupTopicPartition {
	return kmsg.OffsetFetchResponseGroupTopicPartition{
		Partition: o.Partition, Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: new(o.Metadata), ErrorCode: kafkaerr.Code(o.Err),
	}
}
