package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/controller/transition"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) listPartitionReassignments(ctx context.Context, call *protocol.Call, req *kmsg.ListPartitionReassignmentsRequest) *kmsg.ListPartitionReassignmentsResponse {
	if err := s.access(call).checkCluster(acl.ClusterDescribe); err != nil {
		return &kmsg.ListPartitionReassignmentsResponse{ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
	}
	ctx, cancel := withinAdminTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrListPartitionReassignmentsResponse()
	// A move that is not listed counts as finished, so an old image will not do.
	image, err := s.Controller.Current(ctx)
	if err != nil {
		resp.ErrorCode, resp.ErrorMessage = kafkaerr.Code(err), kafkaerr.Message(err)
		return resp
	}
	wanted := map[metadata.TopicPartition]bool{}
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			wanted[metadata.TopicPartition{Topic: topic.Topic, Partition: index}] = true
		}
	}
	for topic := range image.Topics() {
		out := kmsg.ListPartitionReassignmentsResponseTopic{Topic: topic.Name}
		for index, p := range topic.Partitions {
			if p = transition.AsBegun(p); p.IsReassigning() && (req.Topics == nil || wanted[metadata.TopicPartition{Topic: topic.Name, Partition: int32(index)}]) {
				out.Partitions = append(out.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{
					Partition: int32(index), Replicas: p.Replicas, AddingReplicas: p.Adding, RemovingReplicas: p.Removing,
				})
			}
		}
		if len(out.Partitions) > 0 {
			resp.Topics = append(resp.Topics, out)
		}
	}
	return resp
}
