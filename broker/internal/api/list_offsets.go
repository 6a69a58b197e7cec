package api

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/replication/partition"
)

// debuggingReplicaID asks any replica, and sees what is not committed yet.
const debuggingReplicaID = -2

func (s *Server) listOffsets(ctx context.Context, call *protocol.Call, req *kmsg.ListOffsetsRequest) *kmsg.ListOffsetsResponse {
	if s.Tier != nil { // all partitions share one wait for the object store
		wait := s.Settings().Tier.ListOffsetsTimeout
		if req.Version >= 10 && req.TimeoutMillis > 0 {
			wait = min(wait, time.Duration(req.TimeoutMillis)*time.Millisecond)
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, wait)
		defer cancel()
	}
	mentions := map[metadata.TopicPartition]int{}
	for _, topic := range req.Topics {
		for _, asked := range topic.Partitions {
			mentions[metadata.TopicPartition{Topic: topic.Topic, Partition: asked.Partition}]++
		}
	}
	resp := kmsg.NewPtrListOffsetsResponse()
	for _, topic := range req.Topics {
		answers := kmsg.ListOffsetsResponseTopic{Topic: topic.Topic}
		refusal := s.access(call).check(acl.TopicDescribe, topic.Topic)
		for _, asked := range topic.Partitions {
			answer := kmsg.NewListOffsetsResponseTopicPartition()
			answer.Partition = asked.Partition
			var err error
			switch {
			case refusal != nil:
				err = refusal
			case req.Version == 0:
				answer.OldStyleOffsets, err = s.listOldStyleOffsets(ctx, req, topic.Topic, asked)
			case mentions[metadata.TopicPartition{Topic: topic.Topic, Partition: asked.Partition}] > 1:
				err = kerr.InvalidRequest
			default:
				var listed partition.ListedOffset
				if listed, err = s.listOffset(ctx, req, topic.Topic, asked); err == nil {
					answer.Offset, answer.Timestamp, answer.LeaderEpoch = listed.Offset, listed.Timestamp, listed.LeaderEpoch
				}
			}
			if req.Version < 5 && errors.Is(err, kerr.OffsetNotAvailable) {
				err = kerr.LeaderNotAvailable
			}
			answer.ErrorCode = kafkaerr.Code(err)
			answers.Partitions = append(answers.Partitions, answer)
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}

func (s *Server) listOffset(ctx context.Context, req *kmsg.ListOffsetsRequest, topic string, asked kmsg.ListOffsetsRequestTopicPartition) (partition.ListedOffset, error) {
	if !knowsTimestamp(req.Version, asked.Timestamp) {
		return partition.ListedOffset{}, kerr.UnsupportedVersion
	}
	replica, err := s.Replicas.Partition(topic, asked.Partition)
	if err != nil {
		return partition.ListedOffset{}, err
	}
	// No broker asks under its own id, so a caller that gives one is a consumer.
	debugging := req.ReplicaID == debuggingReplicaID
	return replica.ListOffset(partition.OffsetQuery{
		Timestamp: asked.Timestamp, LeaderEpoch: asked.CurrentLeaderEpoch, ReadCommitted: req.IsolationLevel == 1,
		Uncommitted: debugging, AnyReplica: debugging, Context: ctx,
	})
}

func knowsTimestamp(version int16, timestamp int64) bool {
	switch timestamp {
	case partition.MaxTimestamp:
		return version >= 7
	case partition.EarliestLocal:
		return version >= 8
	case partition.LatestTiered:
		return version >= 9
	case partition.PendingUpload:
		return version >= 11
	}
	return timestamp >= partition.Earliest
}

// listOldStyleOffsets serves version 0, which asks for offsets from which all
// that came after a time can be read, latest first. Kafka gives the starts of
// segments; this gives the exact offset, and then the log's start.
func (s *Server) listOldStyleOffsets(ctx context.Context, req *kmsg.ListOffsetsRequest, topic string, asked kmsg.ListOffsetsRequestTopicPartition) ([]int64, error) {
	var offsets []int64
	for _, timestamp := range []int64{asked.Timestamp, partition.Earliest} {
		asked.Timestamp = timestamp
		listed, err := s.listOffset(ctx, req, topic, asked)
		if err == nil && listed.Offset < 0 {
			asked.Timestamp = partition.Latest
			listed, err = s.listOffset(ctx, req, topic, asked)
		}
		if err != nil {
			return nil, err
		}
		if len(offsets) < int(asked.MaxNumOffsets) && (len(offsets) == 0 || listed.Offset < offsets[0]) {
			offsets = append(offsets, listed.Offset)
		}
	}
	return offsets, nil
}
