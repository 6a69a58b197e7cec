package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) offsetForLeaderEpoch(_ context.Context, _ *protocol.Call, req *kmsg.OffsetForLeaderEpochRequest) *kmsg.OffsetForLeaderEpochResponse {
	resp := kmsg.NewPtrOffsetForLeaderEpochResponse()
	for _, topic := range req.Topics {
		answers := kmsg.OffsetForLeaderEpochResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			answer := kmsg.OffsetForLeaderEpochResponseTopicPartition{Partition: asked.Partition, LeaderEpoch: -1, EndOffset: -1}
			partition, err := b.replicas.Partition(topic.Topic, asked.Partition)
			if err == nil {
				answer.LeaderEpoch, answer.EndOffset, err = partition.EndOfEpoch(asked.CurrentLeaderEpoch, asked.LeaderEpoch)
			}
			answer.ErrorCode = kafkaerr.Code(err)
			answers.Partitions = append(answers.Partitions, answer)
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}
