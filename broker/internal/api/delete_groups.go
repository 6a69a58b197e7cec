package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) deleteGroups(ctx context.Context, call *protocol.Call, req *kmsg.DeleteGroupsRequest) *kmsg.DeleteGroupsResponse {
	resp := kmsg.NewPtrDeleteGroupsResponse()
	for _, id := range distinctGroups(req.Groups) {
		err := s.access(call).check(acl.GroupDelete, id)
		if err == nil {
			err = s.Coordinator.DeleteGroup(ctx, id)
		}
		resp.Groups = append(resp.Groups, kmsg.DeleteGroupsResponseGroup{Group: id, ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)})
	}
	return resp
}
