package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) shareGroupHeartbeat(ctx context.Context, call *protocol.Call, req *kmsg.ShareGroupHeartbeatRequest) *kmsg.ShareGroupHeartbeatResponse {
	access := s.access(call)
	err := access.check(acl.GroupRead, req.GroupID)
	for _, topic := range req.SubscribedTopicNames {
		if err == nil {
			err = access.check(acl.TopicDescribe, topic)
		}
	}
	var resp *kmsg.ShareGroupHeartbeatResponse
	if err == nil {
		resp, err = s.Coordinator.ShareGroupHeartbeat(ctx, s.groupClient(call), req)
	}
	if err != nil {
		return &kmsg.ShareGroupHeartbeatResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	return resp
}
