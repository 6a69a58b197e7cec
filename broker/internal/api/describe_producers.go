package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/storage/producers"
)

func (s *Server) describeProducers(_ context.Context, call *protocol.Call, req *kmsg.DescribeProducersRequest) *kmsg.DescribeProducersResponse {
	resp := kmsg.NewPtrDescribeProducersResponse()
	described := map[metadata.TopicPartition]bool{} // a description may be large, so a request must not multiply it
	for _, topic := range req.Topics {
		answers := kmsg.DescribeProducersResponseTopic{Topic: topic.Topic}
		for _, index := range topic.Partitions {
			name := metadata.TopicPartition{Topic: topic.Topic, Partition: index}
			if described[name] {
				continue
			}
			described[name] = true
			producers, err := s.producersOf(s.access(call), topic.Topic, index)
			answer := kmsg.DescribeProducersResponseTopicPartition{Partition: index, ErrorCode: kafkaerr.Code(err), ErrorMessage: kafkaerr.Message(err)}
			for _, p := range producers {
				answer.ActiveProducers = append(answer.ActiveProducers, kmsg.DescribeProducersResponseTopicPartitionActiveProducer{
					ProducerID: p.ID, ProducerEpoch: int32(p.Epoch), LastSequence: p.LastSequence, LastTimestamp: p.LastTimestamp,
					CoordinatorEpoch: p.CoordinatorEpoch, CurrentTxnStartOffset: p.TransactionStart,
				})
			}
			answers.Partitions = append(answers.Partitions, answer)
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}

func (s *Server) producersOf(access access, topic string, index int32) ([]producers.ProducerInfo, error) {
	if err := metadata.ValidateTopicName(topic); err != nil {
		return nil, kafkaerr.Wrap(kerr.InvalidTopicException, err)
	}
	if err := access.check(acl.TopicRead, topic); err != nil {
		return nil, err
	}
	partition, err := s.Replicas.Partition(topic, index)
	if err != nil {
		return nil, err
	}
	return partition.Producers()
}
