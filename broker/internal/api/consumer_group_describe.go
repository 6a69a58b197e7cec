package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) consumerGroupDescribe(ctx context.Context, call *protocol.Call, req *kmsg.ConsumerGroupDescribeRequest) *kmsg.ConsumerGroupDescribeResponse {
	resp := kmsg.NewPtrConsumerGroupDescribeResponse()
	access := s.access(call)
	for _, id := range distinctGroups(req.Groups) {
		group, err := s.describeConsumerGroup(ctx, access, id)
		group.Group, group.ErrorCode, group.ErrorMessage = id, kafkaerr.Code(err), kafkaerr.Message(err)
		group.AuthorizedOperations = access.operations(req.IncludeAuthorizedOperations && err == nil, kmsg.ACLResourceTypeGroup, id)
		resp.Groups = append(resp.Groups, group)
	}
	return resp
}

// describeConsumerGroup shows nothing of a group that is assigned a topic which the caller may not see.
func (s *Server) describeConsumerGroup(ctx context.Context, access access, id string) (none kmsg.ConsumerGroupDescribeResponseGroup, err error) {
	if err := access.check(acl.GroupDescribe, id); err != nil {
		return none, err
	}
	group, err := s.Coordinator.DescribeConsumerGroup(ctx, id)
	for _, member := range group.Members {
		for _, assigned := range slices.Concat(member.Assignment.TopicPartitions, member.TargetAssignment.TopicPartitions) {
			if err := access.check(acl.TopicDescribe, assigned.Topic); err != nil {
				return none, err
			}
		}
	}
	return group, err
}
