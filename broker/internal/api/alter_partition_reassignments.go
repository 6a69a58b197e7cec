package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/extension"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) alterPartitionReassignments(ctx context.Context, call *protocol.Call, req *kmsg.AlterPartitionAssignmentsRequest) *kmsg.AlterPartitionAssignmentsResponse {
	ctx, cancel := withinAdminTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrAlterPartitionAssignmentsResponse()
	resp.AllowReplicationFactorChange = req.AllowReplicationFactorChange
	pace, _ := extension.Get[extension.Pace](&req.UnknownTags)
	var moves []metadata.Reassignment
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			moves = append(moves, metadata.Reassignment{
				TopicPartition: metadata.TopicPartition{Topic: topic.Topic, Partition: p.Partition},
				Replicas:       p.Replicas,
				KeepFactor:     !req.AllowReplicationFactorChange,
				Batch:          pace.Batch, Rate: pace.Rate,
			})
		}
	}
	refusal := s.access(call).checkCluster(acl.ClusterAlter)
	resp.ErrorCode, resp.ErrorMessage = kafkaerr.Code(refusal), kafkaerr.Message(refusal)
	errs := slices.Repeat([]error{refusal}, len(moves))
	if refusal == nil {
		errs = s.Controller.AlterReassignments(ctx, moves)
	}
	for _, topic := range req.Topics {
		out := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: topic.Topic}
		for i, p := range topic.Partitions {
			out.Partitions = append(out.Partitions, kmsg.AlterPartitionAssignmentsResponseTopicPartition{
				Partition: p.Partition, ErrorCode: kafkaerr.Code(errs[i]), ErrorMessage: kafkaerr.Message(errs[i]),
			})
		}
		resp.Topics, errs = append(resp.Topics, out), errs[len(topic.Partitions):]
	}
	return resp
}
