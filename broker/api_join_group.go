package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) joinGroup(ctx context.Context, call *protocol.Call, req *kmsg.JoinGroupRequest) *kmsg.JoinGroupResponse {
	if err := b.access(call).check(groupRead, req.Group); err != nil {
		resp := &kmsg.JoinGroupResponse{ErrorCode: kafkaerr.Code(err), Generation: -1}
		if req.Version < 7 { // only then may it be null
			resp.Protocol = new("")
		}
		return resp
	}
	return b.coordinator.JoinGroup(ctx, b.groupClient(call), req)
}
