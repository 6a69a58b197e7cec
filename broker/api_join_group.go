package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

func (b *Broker) joinGroup(ctx context.Context, call *protocol.Call, req *kmsg.JoinGroupRequest) *kmsg.JoinGroupResponse {
	return b.coordinator.JoinGroup(ctx, groupClient(call), req)
}
