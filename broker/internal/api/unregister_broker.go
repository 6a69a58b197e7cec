package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) unregisterBroker(ctx context.Context, call *protocol.Call, req *kmsg.UnregisterBrokerRequest) *kmsg.UnregisterBrokerResponse {
	if err := s.access(call).checkCluster(acl.ClusterAlter); err != nil {
		return &kmsg.UnregisterBrokerResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	err := s.Controller.UnregisterBroker(ctx, req.BrokerID)
	return &kmsg.UnregisterBrokerResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
}
