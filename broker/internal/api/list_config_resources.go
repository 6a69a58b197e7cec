package api

import (
	"context"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) listConfigResources(ctx context.Context, call *protocol.Call, req *kmsg.ListConfigResourcesRequest) *kmsg.ListConfigResourcesResponse {
	if err := s.access(call).checkCluster(acl.ClusterDescribeConfigs); err != nil {
		return &kmsg.ListConfigResourcesResponse{ErrorCode: kafkaerr.Code(err)}
	}
	resp := kmsg.NewPtrListConfigResourcesResponse()
	if req.Version == 0 {
		return resp // asks only for client metrics subscriptions, and there are none
	}
	known := []kmsg.ConfigResourceType{
		kmsg.ConfigResourceTypeTopic, kmsg.ConfigResourceTypeBroker, kmsg.ConfigResourceTypeGroupConfig,
		kmsg.ConfigResourceTypeBrokerLogger, kmsg.ConfigResourceTypeClientMetrics,
	}
	if slices.ContainsFunc(req.ResourceTypes, func(kind int8) bool { return !slices.Contains(known, kmsg.ConfigResourceType(kind)) }) {
		resp.ErrorCode = kerr.UnsupportedVersion.Code
		return resp
	}
	list := func(kind kmsg.ConfigResourceType, name string) {
		if len(req.ResourceTypes) == 0 || slices.Contains(req.ResourceTypes, int8(kind)) {
			resp.ConfigResources = append(resp.ConfigResources, kmsg.ListConfigResourcesResponseConfigResource{Name: name, Type: int8(kind)})
		}
	}
	image := s.configView(ctx).image
	for topic := range image.Topics() {
		list(kmsg.ConfigResourceTypeTopic, topic.Name)
	}
	for _, broker := range image.Brokers() {
		list(kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(broker.ID)))
		list(kmsg.ConfigResourceTypeBrokerLogger, strconv.Itoa(int(broker.ID)))
	}
	for _, group := range image.GroupsWithConfigs() {
		list(kmsg.ConfigResourceTypeGroupConfig, group)
	}
	return resp
}
