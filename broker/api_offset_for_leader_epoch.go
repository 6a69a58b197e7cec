package broker

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) offsetForLeaderEpoch(_ context.Context, call *protocol.Call, req *kmsg.OffsetForLeaderEpochRequest) *kmsg.OffsetForLeaderEpochResponse {
	resp := kmsg.NewPtrOffsetForLeaderEpochResponse()
	access := b.access(call)
	for _, topic := range req.Topics {
		var refusal error
		if !access.hasOnCluster(clusterAction) {
			refusal = access.check(topicDescribe, topic.Topic)
		}
		answers := kmsg.OffsetForLeaderEpochResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			answer := kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: asked.Partition, LeaderEpoch: -1, EndOffset: -1}
			partition, err := b.replicas.Partition(topic.Topic, asked.Partition)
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
