package broker

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/grouptypes"
	"sazava/internal/kafkaerr"
	"sazava/internal/txntypes"
	"sazava/protocol"
)

func (b *Broker) txnOffsetCommit(ctx context.Context, _ *protocol.Call, req *kmsg.TxnOffsetCommitRequest) *kmsg.TxnOffsetCommitResponse {
	commit := &grouptypes.Commit{
		Group: req.Group, Identity: grouptypes.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID, Epoch: req.Generation},
		KnowsMemberEpochs: req.Version >= 6,
	}
	topics := offsetTopics{broker: b, byID: req.Version >= 6}
	for _, t := range req.Topics {
		topic := topics.find(ctx, t.Topic, t.TopicID)
		for _, p := range t.Partitions {
			commit.Offsets = append(commit.Offsets, topics.offset(topic, p.Partition).At(p.Offset, p.LeaderEpoch, p.Metadata))
		}
	}
	var err error
	if grouptypes.AnyValid(commit.Offsets) {
		err = b.coordinator.CommitOffsetsInTransaction(ctx, req.Version, req.TransactionalID, txntypes.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}, commit)
	}

	resp := kmsg.NewPtrTxnOffsetCommitResponse()
	outcomes := commit.Offsets
	for _, t := range req.Topics {
		topic := kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, o := range outcomes[:len(t.Partitions)] {
			topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition{Partition: o.Partition, ErrorCode: kafkaerr.Code(cmp.Or(o.Err, err))})
		}
		resp.Topics, outcomes = append(resp.Topics, topic), outcomes[len(t.Partitions):]
	}
	return resp
}
