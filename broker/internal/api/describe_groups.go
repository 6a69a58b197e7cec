package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) describeGroups(ctx context.Context, call *protocol.Call, req *kmsg.DescribeGroupsRequest) *kmsg.DescribeGroupsResponse {
	resp := kmsg.NewPtrDescribeGroupsResponse()
	access := s.access(call)
	for _, id := range distinctGroups(req.Groups) {
		group, err := kmsg.DescribeGroupsResponseGroup{}, access.check(acl.GroupDescribe, id)
		if err == nil {
			group, err = s.Coordinator.DescribeClassicGroup(ctx, id)
		}
		if errors.Is(err, kerr.GroupIDNotFound) {
			// Before v6 this state alone says so, and offset resets depend on it.
			group.State = "Dead"
			if req.Version < 6 {
				err = nil
			}
		}
		group.Group, group.ErrorCode, group.ErrorMessage = id, kafkaerr.Code(err), kafkaerr.Message(err)
		group.AuthorizedOperations = access.operations(req.IncludeAuthorizedOperations && err == nil, kmsg.ACLResourceTypeGroup, id)
		resp.Groups = append(resp.Groups, group)
	}
	return resp
}
