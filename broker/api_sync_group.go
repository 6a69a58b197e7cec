package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

func (b *Broker) syncGroup(ctx context.Context, _ *protocol.Call, req *kmsg.SyncGroupRequest) *kmsg.SyncGroupResponse {
	return b.coordinator.SyncGroup(ctx, req)
}
