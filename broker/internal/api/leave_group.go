package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) leaveGroup(ctx context.Context, call *protocol.Call, req *kmsg.LeaveGroupRequest) *kmsg.LeaveGroupResponse {
	if err := s.access(call).check(acl.GroupRead, req.Group); err != nil {
		return &kmsg.LeaveGroupResponse{ErrorCode: kafkaerr.Code(err)}
	}
	members, single := req.Members, req.Version < 3
	if single {
		members = []kmsg.LeaveGroupRequestMember{{MemberID: req.MemberID}}
	}
	errs, err := s.Coordinator.LeaveGroup(ctx, req.Group, members)
	if single && err == nil {
		err = errs[0]
	}
	resp := &kmsg.LeaveGroupResponse{ErrorCode: kafkaerr.Code(err)}
	for i, err := range errs {
		resp.Members = append(resp.Members, kmsg.LeaveGroupResponseMember{MemberID: members[i].MemberID, InstanceID: members[i].InstanceID, ErrorCode: kafkaerr.Code(err)})
	}
	return resp
}
