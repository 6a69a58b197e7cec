package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) heartbeat(ctx context.Context, call *protocol.Call, req *kmsg.HeartbeatRequest) *kmsg.HeartbeatResponse {
	if err := s.access(call).check(acl.GroupRead, req.Group); err != nil {
		return &kmsg.HeartbeatResponse{ErrorCode: kafkaerr.Code(err)}
	}
	who := group.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID, Epoch: req.Generation}
	return &kmsg.HeartbeatResponse{ErrorCode: kafkaerr.Code(s.Coordinator.Heartbeat(ctx, req.Group, who))}
}
