package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) offsetDelete(ctx context.Context, call *protocol.Call, req *kmsg.OffsetDeleteRequest) *kmsg.OffsetDeleteResponse {
	if err := s.access(call).check(acl.GroupDelete, req.Group); err != nil {
		return &kmsg.OffsetDeleteResponse{ErrorCode: kafkaerr.Code(err)}
	}
	var offsets []group.Offset
	topics := offsetTopics{server: s, access: s.access(call)}
	for _, t := range req.Topics {
		topic, refusal := topics.readable(ctx, t.Topic, [16]byte{})
		for _, p := range t.Partitions {
			offsets = append(offsets, offsetIn(topic, refusal, p.Partition))
		}
	}
	if err := s.Coordinator.DeleteOffsets(ctx, req.Group, offsets); err != nil {
		return &kmsg.OffsetDeleteResponse{ErrorCode: kafkaerr.Code(err)}
	}
	resp := kmsg.NewPtrOffsetDeleteResponse()
	for _, t := range req.Topics {
		topic := kmsg.OffsetDeleteResponseTopic{Topic: t.Topic}
		for _, o := range offsets[:len(t.Partitions)] {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetDeleteResponseTopicPartition{Partition: o.Partition, ErrorCode: kafkaerr.Code(o.Err)})
		}
		resp.Topics, offsets = append(resp.Topics, topic), offsets[len(t.Partitions):]
	}
	return resp
}
