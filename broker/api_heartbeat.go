package broker

import (
	"context"

	"sazava/coordinator/group"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) heartbeat(ctx context.Context, call *protocol.Call, req *kmsg.HeartbeatRequest) *kmsg.HeartbeatResponse {
	if err := b.access(call).check(groupRead, req.Group); err != nil {
		return &kmsg.HeartbeatResponse{ErrorCode: kafkaerr.Code(err)}
	}
	who := group.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID, Epoch: req.Generation}
	return &kmsg.HeartbeatResponse{ErrorCode: kafkaerr.Code(b.coordinator.Heartbeat(ctx, req.Group, who))}
}
