package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (c *connection) shareAcknowledge(ctx context.Context, req *kmsg.ShareAcknowledgeRequest) (protocol.Reply, error) {
	var resp *kmsg.ShareAcknowledgeResponse
	client, err := c.shareClient(req.GroupID)
	if err == nil {
		resp, err = client.Acknowledge(ctx, req)
	}
	if err != nil {
		return protocol.Reply{Message: &kmsg.ShareAcknowledgeResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}}, nil
	}
	var leaders []shareEndpoint
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			leaders = c.withEndpoint(leaders, p.CurrentLeader.LeaderID)
		}
	}
	for _, leader := range leaders {
		resp.NodeEndpoints = append(resp.NodeEndpoints, kmsg.ShareAcknowledgeResponseNodeEndpoint(leader))
	}
	return protocol.Reply{Message: resp}, nil
}
