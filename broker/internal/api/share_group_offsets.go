package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) describeShareGroupOffsets(ctx context.Context, call *protocol.Call, req *kmsg.DescribeShareGroupOffsetsRequest) *kmsg.DescribeShareGroupOffsetsResponse {
	resp := kmsg.NewPtrDescribeShareGroupOffsetsResponse()
	topics := offsetTopics{server: s, access: s.access(call)}
	for _, asked := range withoutRepeats(req.Groups, func(g kmsg.DescribeShareGroupOffsetsRequestGroup) string { return g.GroupID }) {
		offsets, err := s.shareOffsets(ctx, &topics, asked)
		group := kmsg.DescribeShareGroupOffsetsResponseGroup{GroupID: asked.GroupID, ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
		for _, o := range offsets {
			if n := len(group.Topics); n == 0 || group.Topics[n-1].Topic != o.Topic {
				group.Topics = append(group.Topics, kmsg.DescribeShareGroupOffsetsResponseGroupTopic{Topic: o.Topic, TopicID: o.TopicID})
			}
			p := kmsg.DescribeShareGroupOffsetsResponseGroupTopicPartition{
				Partition: o.Partition, StartOffset: o.Start, LeaderEpoch: -1, Lag: o.Lag, ErrorCode: kafkaerr.Code(o.Err), ErrorMessage: kafkaerr.Message(o.Err),
			}
			if stored := s.image().Partition(o.Topic, o.Partition); stored != nil && o.Start >= 0 {
				p.LeaderEpoch = stored.LeaderEpoch
			}
			topic := &group.Topics[len(group.Topics)-1]
			topic.Partitions = append(topic.Partitions, p)
		}
		resp.Groups = append(resp.Groups, group)
	}
	return resp
}

// shareOffsets gives a topic that does not exist no offsets and no error, as OffsetFetch does.
func (s *Server) shareOffsets(ctx context.Context, topics *offsetTopics, asked kmsg.DescribeShareGroupOffsetsRequestGroup) ([]coordinator.ShareOffset, error) {
	if err := topics.access.check(acl.GroupDescribe, asked.GroupID); err != nil {
		return nil, err
	}
	var offsets []coordinator.ShareOffset
	for _, t := range asked.Topics {
		o := coordinator.ShareOffset{Err: topics.access.check(acl.TopicDescribe, t.Topic)}
		if o.Err == nil {
			if topic := topics.find(ctx, t.Topic, metadata.TopicID{}); topic != nil {
				o.TopicID = topic.ID
			}
		}
		for _, index := range t.Partitions {
			o.TopicPartition = metadata.TopicPartition{Topic: t.Topic, Partition: index}
			offsets = append(offsets, o)
		}
	}
	offsets = withoutRepeats(offsets, func(o coordinator.ShareOffset) metadata.TopicPartition { return o.TopicPartition })
	offsets, err := s.Coordinator.ShareOffsets(ctx, asked.GroupID, asked.Topics == nil, offsets)
	return slices.DeleteFunc(offsets, func(o coordinator.ShareOffset) bool {
		return asked.Topics == nil && !topics.access.has(acl.TopicDescribe, o.Topic)
	}), err
}

func (s *Server) alterShareGroupOffsets(ctx context.Context, call *protocol.Call, req *kmsg.AlterShareGroupOffsetsRequest) *kmsg.AlterShareGroupOffsetsResponse {
	topics := offsetTopics{server: s, access: s.access(call)}
	var offsets []coordinator.ShareOffset
	err := topics.access.check(acl.GroupRead, req.GroupID)
	if err == nil {
		offsets = newStarts(ctx, &topics, req)
		err = s.Coordinator.AlterShareOffsets(ctx, req.GroupID, offsets)
	}
	resp := &kmsg.AlterShareGroupOffsetsResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	for _, t := range req.Topics {
		if err != nil {
			break
		}
		topic := kmsg.AlterShareGroupOffsetsResponseTopic{Topic: t.Topic}
		for _, o := range offsets[:len(t.Partitions)] {
			topic.TopicID = o.TopicID
			topic.Partitions = append(topic.Partitions,
				kmsg.AlterShareGroupOffsetsResponseTopicPartition{Partition: o.Partition, ErrorCode: kafkaerr.Code(o.Err), ErrorMessage: kafkaerr.Message(o.Err)})
		}
		resp.Topics, offsets = append(resp.Topics, topic), offsets[len(t.Partitions):]
	}
	return resp
}

// newStarts returns one offset for each partition of the request, in order.
func newStarts(ctx context.Context, topics *offsetTopics, req *kmsg.AlterShareGroupOffsetsRequest) (offsets []coordinator.ShareOffset) {
	seen := map[metadata.TopicPartition]bool{}
	for _, t := range req.Topics {
		topic, refusal := topics.readable(ctx, t.Topic, metadata.TopicID{})
		for _, p := range t.Partitions {
			found := offsetIn(topic, refusal, p.Partition)
			o := coordinator.ShareOffset{TopicPartition: found.TopicPartition, TopicID: found.TopicID, Start: p.StartOffset, Err: found.Err}
			switch {
			case o.Err != nil:
			case seen[o.TopicPartition]:
				o.Err = kafkaerr.New(kerr.InvalidRequest, "the request names %s more than once", o.TopicPartition)
			case o.Start < -1:
				o.Err = kafkaerr.New(kerr.InvalidRequest, "%d is not an offset", o.Start)
			}
			seen[o.TopicPartition], offsets = true, append(offsets, o)
		}
	}
	return offsets
}

func (s *Server) deleteShareGroupOffsets(ctx context.Context, call *protocol.Call, req *kmsg.DeleteShareGroupOffsetsRequest) *kmsg.DeleteShareGroupOffsetsResponse {
	topics := offsetTopics{server: s, access: s.access(call)}
	if err := topics.access.check(acl.GroupDelete, req.GroupID); err != nil {
		return &kmsg.DeleteShareGroupOffsetsResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	answers, refusals := make([]kmsg.DeleteShareGroupOffsetsResponseTopic, len(req.Topics)), make([]error, len(req.Topics))
	var ids []metadata.TopicID
	for i, t := range req.Topics {
		topic, err := topics.readable(ctx, t.Topic, metadata.TopicID{})
		answers[i].Topic, refusals[i] = t.Topic, err
		if err == nil {
			answers[i].TopicID, ids = topic.ID, append(ids, topic.ID)
		}
	}
	errs, err := s.Coordinator.DeleteShareOffsets(ctx, req.GroupID, ids)
	if err != nil {
		return &kmsg.DeleteShareGroupOffsetsResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	for i := range answers {
		err := cmp.Or(refusals[i], errs[answers[i].TopicID])
		answers[i].ErrorCode, answers[i].ErrorMessage = kafkaerr.Code(err), kafkaerr.Message(err)
	}
	return &kmsg.DeleteShareGroupOffsetsResponse{Topics: answers}
}

func auditAlteredShareOffsets(a auditor, req *kmsg.AlterShareGroupOffsetsRequest, resp *kmsg.AlterShareGroupOffsetsResponse) {
	for _, t := range resp.Topics {
		auditPartitions(a, t.Topic, "reset share group "+req.GroupID+"'s offsets", t.Partitions,
			func(p kmsg.AlterShareGroupOffsetsResponseTopicPartition) (int32, int16) {
				return p.Partition, p.ErrorCode
			})
	}
}

func auditDeletedShareOffsets(a auditor, req *kmsg.DeleteShareGroupOffsetsRequest, resp *kmsg.DeleteShareGroupOffsetsResponse) {
	for _, t := range resp.Topics {
		a.logIfDone(t.ErrorCode, "topic", t.Topic, "deleted share group "+req.GroupID+"'s offsets")
	}
}
