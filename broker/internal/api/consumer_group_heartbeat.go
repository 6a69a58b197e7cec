package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) consumerGroupHeartbeat(ctx context.Context, call *protocol.Call, req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	access := s.access(call)
	err := access.check(acl.GroupRead, req.Group)
	for _, topic := range req.SubscribedTopicNames {
		if err == nil {
			err = access.check(acl.TopicDescribe, topic)
		}
	}
	var resp *kmsg.ConsumerGroupHeartbeatResponse
	if err == nil {
		resp, err = s.Coordinator.ConsumerGroupHeartbeat(ctx, s.groupClient(call), req)
	}
	if err != nil {
		return &kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	return resp
}
