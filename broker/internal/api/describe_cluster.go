package api

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/checkup"
	"sazava/internal/extension"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

const (
	brokerEndpoints     = 1
	controllerEndpoints = 2
)

func (s *Server) describeCluster(ctx context.Context, call *protocol.Call, req *kmsg.DescribeClusterRequest) *kmsg.DescribeClusterResponse {
	resp := kmsg.NewPtrDescribeClusterResponse()
	if req.EndpointType != brokerEndpoints {
		err := kafkaerr.New(kerr.UnsupportedEndpointType, "endpoint type %d is unknown", req.EndpointType)
		if req.EndpointType == controllerEndpoints {
			err = kafkaerr.New(kerr.MismatchedEndpointType, "this is a broker's listener, not a controller's")
		}
		resp.ErrorCode, resp.ErrorMessage = kafkaerr.Code(err), kafkaerr.Message(err)
		return resp
	}
	if question, asked := extension.Get[extension.Question](&req.UnknownTags); asked {
		answer, err := s.answer(ctx, call, question)
		resp.ErrorCode, resp.ErrorMessage = kafkaerr.Code(err), kafkaerr.Message(err)
		extension.Set(&resp.UnknownTags, answer)
	}
	image := s.image()
	resp.ClusterID, resp.ControllerID = image.ClusterID, s.adminBroker(image, call.Listener)
	resp.ClusterAuthorizedOperations = s.access(call).clusterOperations(req.IncludeClusterAuthorizedOperations)
	if s.access(call).hasOnCluster(acl.ClusterDescribe) {
		checkup.Answer(req, resp, s.Troubles())
	}
	for _, known := range image.KnownBrokers() {
		fenced := !listed(image, known.ID, call.Listener)
		last := cmp.Or(image.Broker(known.ID), &metadata.Broker{Rack: known.Rack, Endpoints: known.Endpoints})
		if rack, endpoint, ok := addressOf(last, call.Listener); ok && (!fenced || req.IncludeFencedBrokers) {
			resp.Brokers = append(resp.Brokers, kmsg.DescribeClusterResponseBroker{
				NodeID: known.ID, Host: endpoint.Host, Port: endpoint.Port, Rack: rack, IsFenced: fenced,
			})
		}
	}
	return resp
}
