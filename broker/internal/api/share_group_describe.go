package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) shareGroupDescribe(ctx context.Context, call *protocol.Call, req *kmsg.ShareGroupDescribeRequest) *kmsg.ShareGroupDescribeResponse {
	resp := kmsg.NewPtrShareGroupDescribeResponse()
	access := s.access(call)
	for _, id := range distinctGroups(req.GroupIDs) {
		group, err := s.describeShareGroup(ctx, access, id)
		group.GroupID, group.ErrorCode, group.ErrorMessage = id, kafkaerr.Code(err), kafkaerr.Message(err)
		group.AuthorizedOperations = access.operations(req.IncludeAuthorizedOperations && err == nil, kmsg.ACLResourceTypeGroup, id)
		resp.Groups = append(resp.Groups, group)
	}
	return resp
}

// describeShareGroup shows nothing of a group that is assigned a topic which the caller may not see.
func (s *Server) describeShareGroup(ctx context.Context, access access, id string) (none kmsg.ShareGroupDescribeResponseGroup, err error) {
	if err := access.check(acl.GroupDescribe, id); err != nil {
		return none, err
	}
	group, err := s.Coordinator.DescribeShareGroup(ctx, id)
	for _, member := range group.Members {
		for _, assigned := range member.Assignment.TopicPartitions {
			if err := access.check(acl.TopicDescribe, assigned.Topic); err != nil {
				return none, err
			}
		}
	}
	return group, err
}
