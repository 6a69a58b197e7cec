package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) syncGroup(ctx context.Context, call *protocol.Call, req *kmsg.SyncGroupRequest) *kmsg.SyncGroupResponse {
	if err := s.access(call).check(acl.GroupRead, req.Group); err != nil {
		return &kmsg.SyncGroupResponse{ErrorCode: kafkaerr.Code(err)}
	}
	return s.Coordinator.SyncGroup(ctx, req)
}
