package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/protocol/peer"
)

const (
	// claimTimeout bounds a question to another broker's coordinator. A write is
	// held back meanwhile, and a silent broker has been replaced by then.
	claimTimeout = 3 * time.Second
	// claimVersion is an AddPartitionsToTxn for use between brokers.
	claimVersion = 5
)

// The first versions of the two writes that know TRANSACTION_ABORTABLE, and
// that add their partitions to the transaction themselves (KIP-890).
const (
	produceAbortable      = 11
	produceAdds           = 12
	offsetCommitAbortable = 4
	offsetCommitAdds      = 5
)

// AddPartitions serves a claim on a transactional id that this broker
// coordinates, and returns an error for each partition. It adds all or none.
func (c *Coordinator) AddPartitions(ctx context.Context, claim txn.Claim) []error {
	if errs := c.checkClaim(ctx, claim); errs != nil {
		return errs
	}
	var verdicts []error
	err := c.decideTransaction(ctx, claim.TransactionalID, func(m *txn.Machine, now time.Time) (d shard.Decision, err error) {
		if !claim.VerifyOnly {
			return m.Add(claim, now)
		}
		verdicts, err = m.Verify(claim)
		return d, err
	})
	if err != nil || !claim.VerifyOnly {
		return forAll(claim, err)
	}
	return verdicts
}

// AddOffsets adds the partition that holds a group's offsets to a transaction.
func (c *Coordinator) AddOffsets(ctx context.Context, claim txn.Claim, group string) error {
	tp, err := c.offsetsPartition(ctx, group)
	if err != nil {
		return err
	}
	claim.Partitions = []metadata.TopicPartition{tp}
	return c.AddPartitions(ctx, claim)[0]
}

// VerifyTransaction asks a producer's coordinator, wherever it is, whether the
// producer may write to the partitions. It returns an error for each, with a
// code that a Produce of the given version may carry.
func (c *Coordinator) VerifyTransaction(ctx context.Context, produceVersion int16, claim txn.Claim) []error {
	claim.VerifyOnly = produceVersion < produceAdds
	errs := c.submitClaim(ctx, claim)
	for i, err := range errs {
		switch wire, _ := errors.AsType[*kerr.Error](err); {
		case wire == kerr.ConcurrentTransactions && produceVersion >= produceAdds:
		case isTransient(wire):
			// Every client retries this code, and without looking for a new leader.
			errs[i] = kafkaerr.New(kerr.NotEnoughReplicas, "cannot confirm the transaction with its coordinator: %w", err)
		default:
			errs[i] = writeRefusal(err, produceVersion >= produceAbortable)
		}
	}
	return errs
}

// joinOffsetsToTransaction does for a TxnOffsetCommit what VerifyTransaction does for a Produce.
func (c *Coordinator) joinOffsetsToTransaction(ctx context.Context, group, transactionalID string, producerID int64, epoch, version int16) (*shard.Transaction, error) {
	v2 := version >= offsetCommitAdds
	tp, err := c.offsetsPartition(ctx, group)
	if err != nil {
		return nil, err
	}
	partition, err := c.replicas.Partition(tp.Topic, tp.Partition)
	if err != nil {
		return nil, kafkaerr.Wrap(kerr.NotCoordinator, err)
	}
	guard, needed, err := partition.BeginVerification(producerID, epoch, 0, time.Now())
	if errors.Is(err, kerr.InvalidProducerEpoch) {
		return nil, err
	} else if err != nil {
		return nil, kafkaerr.Wrap(kerr.NotCoordinator, err)
	}
	if needed && (v2 || c.options.Settings().TransactionPartitionVerificationEnable) {
		err = c.submitClaim(ctx, txn.Claim{
			TransactionalID: transactionalID, Producer: txn.Producer{ID: producerID, Epoch: epoch},
			Partitions: []metadata.TopicPartition{tp}, VerifyOnly: !v2,
		})[0]
	}
	if wire, _ := errors.AsType[*kerr.Error](err); isTransient(wire) {
		// Any other code would have the client doubt the group's coordinator, which is not at fault.
		return nil, kafkaerr.Wrap(kerr.CoordinatorLoadInProgress, err)
	} else if err != nil {
		return nil, writeRefusal(err, version >= offsetCommitAbortable)
	}
	return &shard.Transaction{ProducerID: producerID, ProducerEpoch: epoch, Guard: uint64(guard), V2: v2}, nil
}

func isTransient(wire *kerr.Error) bool {
	switch wire {
	case kerr.ConcurrentTransactions, kerr.NotCoordinator, kerr.CoordinatorNotAvailable, kerr.CoordinatorLoadInProgress,
		kerr.UnknownTopicOrPartition, kerr.OperationNotAttempted:
		return true
	}
	return false
}

// writeRefusal turns a coordinator's refusal into that of a partition.
func writeRefusal(err error, knowsAbortable bool) error {
	switch wire, _ := errors.AsType[*kerr.Error](err); {
	case wire == kerr.ProducerFenced:
		return kafkaerr.Wrap(kerr.InvalidProducerEpoch, err)
	case wire == kerr.TransactionAbortable && !knowsAbortable:
		return kafkaerr.Wrap(kerr.InvalidTxnState, err)
	}
	return err
}

func (c *Coordinator) submitClaim(ctx context.Context, claim txn.Claim) []error {
	coordinators, err := c.Directory(ctx, transactionKey)
	if err != nil {
		return forAll(claim, err)
	}
	broker, err := coordinators.Find(claim.TransactionalID)
	switch {
	case err != nil:
		return forAll(claim, err)
	case broker == c.options.NodeID:
		return c.AddPartitions(ctx, claim)
	}
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	// The relay may still be reading the claim after this call has given up.
	claim.Partitions, claim.TopicIDs = slices.Clone(claim.Partitions), slices.Clone(claim.TopicIDs)
	select {
	case result := <-c.claims.Ask(ctx, broker, claim):
		if err = result.Err; err == nil {
			return result.Answer
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	return forAll(claim, kafkaerr.Wrap(kerr.CoordinatorNotAvailable, err))
}

func forAll(claim txn.Claim, err error) []error {
	return slices.Repeat([]error{err}, len(claim.Partitions))
}

// exchangeClaims relies on the peer answering in the order of the request.
func exchangeClaims(ctx context.Context, conn peer.Conn, claims []txn.Claim) ([][]error, error) {
	req := kmsg.NewPtrAddPartitionsToTxnRequest()
	req.Version = claimVersion
	for _, claim := range claims {
		req.Transactions = append(req.Transactions, claim.Request())
	}
	reply, err := conn.Request(ctx, req)
	if err != nil {
		return nil, err
	}
	resp, ok := reply.(*kmsg.AddPartitionsToTxnResponse)
	if ok && resp.ErrorCode != 0 {
		return nil, fmt.Errorf("the coordinator refused this broker: %s", kerr.TypedErrorForCode(resp.ErrorCode).Message)
	}
	if !ok || len(resp.Transactions) != len(claims) {
		return nil, fmt.Errorf("the reply does not match the %d transactions sent", len(claims))
	}
	answers := make([][]error, len(claims))
	for i, t := range resp.Transactions {
		for _, topic := range t.Topics {
			for _, p := range topic.Partitions {
				answers[i] = append(answers[i], kerr.ErrorForCode(p.ErrorCode))
			}
		}
		if len(answers[i]) != len(claims[i].Partitions) {
			return nil, fmt.Errorf("the reply has %d of a transaction's %d partitions", len(answers[i]), len(claims[i].Partitions))
		}
	}
	return answers, nil
}
