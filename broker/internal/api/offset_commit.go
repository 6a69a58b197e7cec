package api

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

// brokersChoice, as a retention or a commit time, leaves it to the broker.
const brokersChoice = -1

func (s *Server) offsetCommit(ctx context.Context, call *protocol.Call, req *kmsg.OffsetCommitRequest) *kmsg.OffsetCommitResponse {
	commit := &group.Commit{
		Group: req.Group, Identity: group.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID, Epoch: req.Generation},
		KnowsMemberEpochs: req.Version >= 9,
	}
	if req.RetentionTimeMillis != brokersChoice {
		const longest = math.MaxInt64 / int64(time.Millisecond)
		commit.Retention = new(time.Duration(min(max(req.RetentionTimeMillis, 0), longest)) * time.Millisecond)
	}
	access := s.access(call)
	topics := offsetTopics{server: s, access: access, refusal: access.check(acl.GroupRead, req.Group), byID: req.Version >= 10}
	for _, t := range req.Topics {
		topic, refusal := topics.readable(ctx, t.Topic, t.TopicID)
		commit.Offsets = slices.Grow(commit.Offsets, len(t.Partitions))
		for _, p := range t.Partitions {
			o := offsetIn(topic, refusal, p.Partition).At(p.Offset, p.LeaderEpoch, p.Metadata)
			if p.Timestamp != brokersChoice {
				o.CommittedAt = time.UnixMilli(p.Timestamp)
			}
			commit.Offsets = append(commit.Offsets, o)
		}
	}
	var err error
	if group.AnyValid(commit.Offsets) {
		err = s.Coordinator.CommitOffsets(ctx, commit)
	}

	resp := &kmsg.OffsetCommitResponse{Topics: make([]kmsg.OffsetCommitResponseTopic, len(req.Topics))}
	outcomes := commit.Offsets
	for i, t := range req.Topics {
		partitions := make([]kmsg.OffsetCommitResponseTopicPartition, len(t.Partitions))
		for j, o := range outcomes[:len(partitions)] {
			partitions[j].Partition, partitions[j].ErrorCode = o.Partition, kafkaerr.Code(cmp.Or(o.Err, err))
		}
		resp.Topics[i], outcomes = kmsg.OffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: partitions}, outcomes[len(partitions):]
	}
	return resp
}
