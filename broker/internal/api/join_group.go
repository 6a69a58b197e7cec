package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) joinGroup(ctx context.Context, call *protocol.Call, req *kmsg.JoinGroupRequest) *kmsg.JoinGroupResponse {
	if err := s.access(call).check(acl.GroupRead, req.Group); err != nil {
		resp := &kmsg.JoinGroupResponse{ErrorCode: kafkaerr.Code(err), Generation: -1}
		if req.Version < 7 { // only then may it be null
			resp.Protocol = new("")
		}
		return resp
	}
	return s.Coordinator.JoinGroup(ctx, s.groupClient(call), req)
}
