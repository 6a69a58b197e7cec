package api

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) offsetForLeaderEpoch(_ context.Context, call *protocol.Call, req *kmsg.OffsetForLeaderEpochRequest) *kmsg.OffsetForLeaderEpochResponse {
	resp := kmsg.NewPtrOffsetForLeaderEpochResponse()
	access := s.access(call)
	for _, topic := range req.Topics {
		var refusal error
		if !access.hasOnCluster(acl.ClusterAction) {
			refusal = access.check(acl.TopicDescribe, topic.Topic)
		}
		answers := kmsg.OffsetForLeaderEpochResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			answer := kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: asked.Partition, LeaderEpoch: -1, EndOffset: -1}
			partition, err := s.Replicas.Partition(topic.Topic, asked.Partition)
			if err = cmp.Or(refusal, err); err == nil {
				answer.LeaderEpoch, answer.EndOffset, err = partition.EndOfEpoch(asked.CurrentLeaderEpoch, asked.LeaderEpoch)
			}
			answer.ErrorCode = kafkaerr.Code(err)
			answers.Partitions = append(answers.Partitions, answer)
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}
