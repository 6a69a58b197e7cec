package api

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"sazava/coordinator/txn"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

// claimsAtOnce bounds the transactions of one request that wait for their commits side by side.
const claimsAtOnce = 128

// addPartitionsToTxn answers in the order of the request, which other brokers rely on.
func (s *Server) addPartitionsToTxn(ctx context.Context, call *protocol.Call, req *kmsg.AddPartitionsToTxnRequest) *kmsg.AddPartitionsToTxnResponse {
	if req.Version < 4 {
		return s.addClientPartitions(ctx, call, req)
	}
	if err := s.access(call).checkCluster(acl.ClusterAction); err != nil {
		return &kmsg.AddPartitionsToTxnResponse{ErrorCode: kafkaerr.Code(err)}
	}
	resp := kmsg.NewPtrAddPartitionsToTxnResponse()
	resp.Transactions = make([]kmsg.AddPartitionsToTxnResponseTransaction, len(req.Transactions))
	var claims errgroup.Group
	claims.SetLimit(claimsAtOnce)
	for i, t := range req.Transactions {
		claims.Go(func() error {
			resp.Transactions[i] = s.serveClaim(ctx, t, time.Time{}, true)
			return nil
		})
	}
	_ = claims.Wait()
	return resp
}

func (s *Server) addClientPartitions(ctx context.Context, call *protocol.Call, req *kmsg.AddPartitionsToTxnRequest) *kmsg.AddPartitionsToTxnResponse {
	if refusal := refuseClientPartitions(s.access(call), req); refusal != nil {
		return refusal
	}
	t := kmsg.AddPartitionsToTxnRequestTransaction{TransactionalID: req.TransactionalID, ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch}
	for _, topic := range req.Topics {
		t.Topics = append(t.Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic(topic))
	}
	resp := kmsg.NewPtrAddPartitionsToTxnResponse()
	for _, topic := range s.serveClaim(ctx, t, call.Opened, req.Version >= 2).Topics {
		answer := kmsg.AddPartitionsToTxnResponseTopic{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition(p))
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

// refuseClientPartitions returns nil if the caller may add them all.
func refuseClientPartitions(access access, req *kmsg.AddPartitionsToTxnRequest) *kmsg.AddPartitionsToTxnResponse {
	refusal := access.check(acl.TransactionWrite, req.TransactionalID)
	errs := slices.Repeat([]error{refusal}, len(req.Topics))
	for i, topic := range req.Topics {
		switch {
		case refusal != nil:
		case metadata.IsInternal(topic.Topic):
			// Kafka gives this code with or without an authorizer. Offsets join by AddOffsetsToTxn.
			errs[i] = kerr.TopicAuthorizationFailed
		default:
			errs[i] = access.check(acl.TopicWrite, topic.Topic)
		}
	}
	if refusal == nil && cmp.Or(errs...) == nil {
		return nil
	}
	resp := kmsg.NewPtrAddPartitionsToTxnResponse()
	for i, topic := range req.Topics {
		answer, code := kmsg.AddPartitionsToTxnResponseTopic{Topic: topic.Topic}, cmp.Or(kafkaerr.Code(errs[i]), kerr.OperationNotAttempted.Code)
		for _, p := range topic.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: p, ErrorCode: code})
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

func (s *Server) serveClaim(ctx context.Context, t kmsg.AddPartitionsToTxnRequestTransaction, connection time.Time, knowsFenced bool) kmsg.AddPartitionsToTxnResponseTransaction {
	claim := txn.ClaimOf(t)
	claim.Connection = connection
	errs := s.Coordinator.AddPartitions(ctx, claim)
	result := kmsg.AddPartitionsToTxnResponseTransaction{TransactionalID: t.TransactionalID}
	for _, topic := range t.Topics {
		answer := kmsg.AddPartitionsToTxnResponseTransactionTopic{Topic: topic.Topic}
		for i, p := range topic.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.AddPartitionsToTxnResponseTransactionTopicPartition{
				Partition: p, ErrorCode: fencingCode(errs[i], knowsFenced),
			})
		}
		errs = errs[len(topic.Partitions):]
		result.Topics = append(result.Topics, answer)
	}
	return result
}
