package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) consumerGroupHeartbeat(ctx context.Context, call *protocol.Call, req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	access := b.access(call)
	err := access.check(groupRead, req.Group)
	for _, topic := range req.SubscribedTopicNames {
		if err == nil {
			err = access.check(topicDescribe, topic)
		}
	}
	var resp *kmsg.ConsumerGroupHeartbeatResponse
	if err == nil {
		resp, err = b.coordinator.ConsumerGroupHeartbeat(ctx, b.groupClient(call), req)
	}
	if err != nil {
		return &kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	return resp
}
