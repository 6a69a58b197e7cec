package broker

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) consumerGroupDescribe(ctx context.Context, call *protocol.Call, req *kmsg.ConsumerGroupDescribeRequest) *kmsg.ConsumerGroupDescribeResponse {
	resp := kmsg.NewPtrConsumerGroupDescribeResponse()
	access := b.access(call)
	for _, id := range distinctGroups(req.Groups) {
		group, err := b.describeConsumerGroup(ctx, access, id)
		group.Group, group.ErrorCode, group.ErrorMessage = id, kafkaerr.Code(err), kafkaerr.Message(err)
		group.AuthorizedOperations = access.operations(req.IncludeAuthorizedOperations && err == nil, kmsg.ACLResourceTypeGroup, id)
		resp.Groups = append(resp.Groups, group)
	}
	return resp
}

// describeConsumerGroup shows nothing of a group that is assigned a topic which the caller may not see.
func (b *Broker) describeConsumerGroup(ctx context.Context, access access, id string) (none kmsg.ConsumerGroupDescribeResponseGroup, err error) {
	if err := access.check(groupDescribe, id); err != nil {
		return none, err
	}
	group, err := b.coordinator.DescribeConsumerGroup(ctx, id)
	for _, member := range group.Members {
		for _, assigned := range slices.Concat(member.Assignment.TopicPartitions, member.TargetAssignment.TopicPartitions) {
			if err := access.check(topicDescribe, assigned.Topic); err != nil {
				return none, err
			}
		}
	}
	return group, err
}
