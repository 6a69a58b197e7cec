package api

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

const (
	preferredElection = 0
	uncleanElection   = 1
)

func (s *Server) electLeaders(ctx context.Context, call *protocol.Call, req *kmsg.ElectLeadersRequest) *kmsg.ElectLeadersResponse {
	ctx, cancel := withinAdminTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrElectLeadersResponse()
	var partitions []metadata.TopicPartition
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			partitions = append(partitions, metadata.TopicPartition{Topic: topic.Topic, Partition: index})
		}
	}
	refusal := s.access(call).checkCluster(acl.ClusterAlter)
	if refusal == nil && req.ElectionType != preferredElection && req.ElectionType != uncleanElection {
		refusal = kafkaerr.New(kerr.InvalidRequest, "there is no election of type %d", req.ElectionType)
	}
	all := req.Topics == nil && refusal == nil
	if all {
		for topic := range s.image().Topics() {
			for index := range topic.Partitions {
				partitions = append(partitions, metadata.TopicPartition{Topic: topic.Name, Partition: int32(index)})
			}
		}
	}
	resp.ErrorCode = kafkaerr.Code(refusal)
	errs := slices.Repeat([]error{refusal}, len(partitions))
	if refusal == nil {
		errs = s.Controller.ElectLeaders(ctx, partitions, req.ElectionType == uncleanElection)
	}
	for i, err := range errs {
		if i == 0 || partitions[i].Topic != partitions[i-1].Topic {
			resp.Topics = append(resp.Topics, kmsg.ElectLeadersResponseTopic{Topic: partitions[i].Topic})
		}
		if topic := &resp.Topics[len(resp.Topics)-1]; !all || !errors.Is(err, kerr.ElectionNotNeeded) {
			topic.Partitions = append(topic.Partitions, kmsg.ElectLeadersResponseTopicPartition{
				Partition: partitions[i].Partition, ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err),
			})
		}
	}
	return resp
}
