package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/replication/partition"
)

// deleteRecords starts every deletion before it waits for the followers of any.
func (s *Server) deleteRecords(ctx context.Context, call *protocol.Call, req *kmsg.DeleteRecordsRequest) *kmsg.DeleteRecordsResponse {
	type deletion struct {
		partition *partition.Partition
		offset    int64
		answer    *kmsg.DeleteRecordsResponseTopicPartition
	}
	var started []deletion
	resp := kmsg.NewPtrDeleteRecordsResponse()
	for _, topic := range req.Topics {
		answers := make([]kmsg.DeleteRecordsResponseTopicPartition, len(topic.Partitions))
		for i, asked := range topic.Partitions {
			partition, offset, err := s.startDeletion(s.access(call), topic.Topic, asked)
			answers[i] = kmsg.DeleteRecordsResponseTopicPartition{Partition: asked.Partition, LowWatermark: -1, ErrorCode: kafkaerr.Code(err)}
			if err == nil {
				started = append(started, deletion{partition, offset, &answers[i]})
			}
		}
		resp.Topics = append(resp.Topics, kmsg.DeleteRecordsResponseTopic{Topic: topic.Topic, Partitions: answers})
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(req.TimeoutMillis)*time.Millisecond)
	defer cancel()
	for _, d := range started {
		lowest, err := d.partition.AwaitDeletion(ctx, d.offset)
		d.answer.LowWatermark, d.answer.ErrorCode = lowest, kafkaerr.Code(err)
	}
	return resp
}

func (s *Server) startDeletion(access access, topic string, asked kmsg.DeleteRecordsRequestTopicPartition) (*partition.Partition, int64, error) {
	if err := access.check(acl.TopicDelete, topic); err != nil {
		return nil, 0, err
	}
	partition, err := s.Replicas.Partition(topic, asked.Partition)
	if err != nil {
		return nil, 0, err
	}
	if metadata.IsInternal(topic) {
		return nil, 0, kerr.InvalidTopicException
	}
	offset, err := partition.DeleteRecords(asked.Offset)
	return partition, offset, err
}
