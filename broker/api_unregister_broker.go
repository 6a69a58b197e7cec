package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) unregisterBroker(ctx context.Context, call *protocol.Call, req *kmsg.UnregisterBrokerRequest) *kmsg.UnregisterBrokerResponse {
	if err := b.access(call).checkCluster(clusterAlter); err != nil {
		return &kmsg.UnregisterBrokerResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	err := b.controller.UnregisterBroker(ctx, req.BrokerID)
	return &kmsg.UnregisterBrokerResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
}
