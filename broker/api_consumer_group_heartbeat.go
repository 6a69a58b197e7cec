package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) consumerGroupHeartbeat(ctx context.Context, call *protocol.Call, req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	resp, err := b.coordinator.ConsumerGroupHeartbeat(ctx, groupClient(call), req)
	if err != nil {
		return &kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	return resp
}
