package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) consumerGroupDescribe(ctx context.Context, _ *protocol.Call, req *kmsg.ConsumerGroupDescribeRequest) *kmsg.ConsumerGroupDescribeResponse {
	resp := kmsg.NewPtrConsumerGroupDescribeResponse()
	for _, id := range distinctGroups(req.Groups) {
		group, err := b.coordinator.DescribeConsumerGroup(ctx, id)
		group.Group, group.ErrorCode, group.ErrorMessage = id, kafkaerr.Code(err), kafkaerr.Message(err)
		group.AuthorizedOperations = groupOperations(req.IncludeAuthorizedOperations && err == nil)
		resp.Groups = append(resp.Groups, group)
	}
	return resp
}
