package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

// The ACL APIs answer as Kafka's do when it has no authorizer. MirrorMaker and
// admin consoles expect that answer, and fail on an API that is missing.
const noAuthorizer = "this broker has no authorizer, so it keeps no ACLs"

func (b *Broker) describeACLs(context.Context, *protocol.Call, *kmsg.DescribeACLsRequest) *kmsg.DescribeACLsResponse {
	return &kmsg.DescribeACLsResponse{ErrorCode: kerr.SecurityDisabled.Code, ErrorMessage: new(noAuthorizer)}
}

func (b *Broker) createACLs(_ context.Context, _ *protocol.Call, req *kmsg.CreateACLsRequest) *kmsg.CreateACLsResponse {
	resp := kmsg.NewPtrCreateACLsResponse()
	for range req.Creations {
		resp.Results = append(resp.Results, kmsg.CreateACLsResponseResult{ErrorCode: kerr.SecurityDisabled.Code, ErrorMessage: new(noAuthorizer)})
	}
	return resp
}

func (b *Broker) deleteACLs(_ context.Context, _ *protocol.Call, req *kmsg.DeleteACLsRequest) *kmsg.DeleteACLsResponse {
	resp := kmsg.NewPtrDeleteACLsResponse()
	for range req.Filters {
		resp.Results = append(resp.Results, kmsg.DeleteACLsResponseResult{ErrorCode: kerr.SecurityDisabled.Code, ErrorMessage: new(noAuthorizer)})
	}
	return resp
}
