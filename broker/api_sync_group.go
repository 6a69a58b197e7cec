package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) syncGroup(ctx context.Context, call *protocol.Call, req *kmsg.SyncGroupRequest) *kmsg.SyncGroupResponse {
	if err := b.access(call).check(groupRead, req.Group); err != nil {
		return &kmsg.SyncGroupResponse{ErrorCode: kafkaerr.Code(err)}
	}
	return b.coordinator.SyncGroup(ctx, req)
}
