package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) deleteGroups(ctx context.Context, call *protocol.Call, req *kmsg.DeleteGroupsRequest) *kmsg.DeleteGroupsResponse {
	resp := kmsg.NewPtrDeleteGroupsResponse()
	for _, id := range distinctGroups(req.Groups) {
		err := b.access(call).check(groupDelete, id)
		if err == nil {
			err = b.coordinator.DeleteGroup(ctx, id)
		}
		resp.Groups = append(resp.Groups, kmsg.DeleteGroupsResponseGroup{Group: id, ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)})
	}
	return resp
}
