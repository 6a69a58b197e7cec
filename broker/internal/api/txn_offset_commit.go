package api

import (
	"cmp"
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/txn"
	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) txnOffsetCommit(ctx context.Context, call *protocol.Call, req *kmsg.TxnOffsetCommitRequest) *kmsg.TxnOffsetCommitResponse {
	commit := &group.Commit{
		Group: req.Group, Identity: group.Identity{MemberID: req.MemberID, InstanceID: req.InstanceID, Epoch: req.Generation},
		KnowsMemberEpochs: req.Version >= 6, Connection: call.Opened,
	}
	access := s.access(call)
	topics := offsetTopics{server: s, access: access, refusal: access.checkTransactionalCommit(req.TransactionalID, req.Group), byID: req.Version >= 6}
	for _, t := range req.Topics {
		topic, refusal := topics.readable(ctx, t.Topic, t.TopicID)
		for _, p := range t.Partitions {
			commit.Offsets = append(commit.Offsets, offsetIn(topic, refusal, p.Partition).At(p.Offset, p.LeaderEpoch, p.Metadata))
		}
	}
	var err error
	if group.AnyValid(commit.Offsets) {
		err = s.Coordinator.CommitOffsetsInTransaction(ctx, req.Version, req.TransactionalID, txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}, commit)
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

func (a access) checkTransactionalCommit(transactionalID, group string) error {
	if err := a.check(acl.TransactionWrite, transactionalID); err != nil {
		return err
	}
	return a.check(acl.GroupRead, group)
}
