package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) unregisterBroker(ctx context.Context, _ *protocol.Call, req *kmsg.UnregisterBrokerRequest) *kmsg.UnregisterBrokerResponse {
	err := b.controller.UnregisterBroker(ctx, req.BrokerID)
	return &kmsg.UnregisterBrokerResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
}
