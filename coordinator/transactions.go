package coordinator

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
	"sazava/internal/kafkaerr"
)

// endPatience is how long a call waits for the markers of the transaction before
// it. They take a round trip or two, and a client that is told to retry sleeps far longer.
const endPatience = 500 * time.Millisecond

func (c *Coordinator) newTransactionMachine(_, leaderEpoch int32) *txn.Machine {
	return txn.New(txn.Config{
		CoordinatorEpoch: leaderEpoch,
		IDExpiration:     c.options.Settings().TransactionalIDExpiration,
		BatchBytesMax:    func() int { return int(c.transactionBatchBytes.Load()) },
		Outbox:           c.markers.NewOutbox(),
		Budget:           c.budget,
	})
}

// NewProducer returns a producer that is idempotent but not transactional.
func (c *Coordinator) NewProducer(ctx context.Context) (txn.Producer, error) {
	ctx, cancel := context.WithTimeout(ctx, metadataTimeout)
	defer cancel()
	id, err := c.options.NextProducerID(ctx)
	if err != nil {
		// Clients retry this code without looking for a coordinator, which an idempotent producer has not.
		return txn.NoProducer(), kafkaerr.Wrap(kerr.CoordinatorLoadInProgress, err)
	}
	return txn.Producer{ID: id}, nil
}

// InitProducer fences the earlier holders of a transactional id and returns the new one.
func (c *Coordinator) InitProducer(ctx context.Context, req txn.Init) (txn.Producer, error) {
	if err := txn.CheckID(req.TransactionalID); err != nil {
		return txn.NoProducer(), err
	}
	if limit := c.options.Settings().TransactionMaxTimeout; req.Timeout <= 0 || req.Timeout > limit {
		return txn.NoProducer(), kafkaerr.New(kerr.InvalidTransactionTimeout, "the timeout must be positive and at most %v", limit)
	}
	return c.nextProducer(ctx, req.TransactionalID, func(m *txn.Machine, freshID int64, now time.Time) (txn.Producer, shard.Decision, error) {
		return m.Init(req, freshID, now)
	})
}

// EndTransaction returns once the outcome is certain. The markers follow.
func (c *Coordinator) EndTransaction(ctx context.Context, req txn.End) (txn.Producer, error) {
	return c.nextProducer(ctx, req.TransactionalID, func(m *txn.Machine, freshID int64, now time.Time) (txn.Producer, shard.Decision, error) {
		return m.End(req, freshID, now)
	})
}

// nextProducer runs a decision that may need a producer id, which cannot be reserved under a shard's lock.
func (c *Coordinator) nextProducer(ctx context.Context, id string, decide func(*txn.Machine, int64, time.Time) (txn.Producer, shard.Decision, error)) (txn.Producer, error) {
	var next txn.Producer
	fresh := txn.NoProducer()
	step := func(m *txn.Machine, now time.Time) (d shard.Decision, err error) {
		next, d, err = decide(m, fresh.ID, now)
		return d, err
	}
	err := c.decideTransaction(ctx, id, step)
	if errors.Is(err, txn.ErrNeedsID) {
		if fresh, err = c.NewProducer(ctx); err == nil {
			err = c.decideTransaction(ctx, id, step)
		}
	}
	if err != nil {
		return txn.NoProducer(), err
	}
	return next, nil
}

// decideTransaction runs step on the machine of a transactional id, and again
// whenever a transaction that was in its way ends within endPatience.
func (c *Coordinator) decideTransaction(ctx context.Context, id string, step func(*txn.Machine, time.Time) (shard.Decision, error)) error {
	if err := txn.CheckID(id); err != nil {
		return err
	}
	var patience <-chan time.Time
	for {
		var verdict error
		err := c.transactions.Do(ctx, id, func(m *txn.Machine, now time.Time) (d shard.Decision) {
			d, verdict = step(m, now)
			return d
		})
		if err != nil {
			return err
		}
		busy, ok := errors.AsType[*txn.BusyError](verdict)
		if !ok {
			return verdict
		}
		if patience == nil {
			patience = time.After(endPatience)
		}
		select {
		case <-busy.Ended:
		case <-patience:
			return verdict
		case <-ctx.Done():
			return verdict
		}
	}
}

func (c *Coordinator) completeTransaction(ctx context.Context, ending txn.Ending) error {
	return c.transactions.Do(ctx, ending.TransactionalID, func(m *txn.Machine, now time.Time) shard.Decision {
		return m.Complete(ending, now)
	})
}

// DescribeTransaction returns the state of a transactional id, or the code of why not.
func (c *Coordinator) DescribeTransaction(ctx context.Context, id string) kmsg.DescribeTransactionsResponseTransactionState {
	var state kmsg.DescribeTransactionsResponseTransactionState
	err := c.decideTransaction(ctx, id, func(m *txn.Machine, _ time.Time) (_ shard.Decision, err error) {
		state, err = m.Describe(id)
		return shard.Decision{}, err
	})
	if err != nil {
		return kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id, ErrorCode: kafkaerr.Code(err)}
	}
	return state
}

// ListTransactions returns this broker's transactional ids that pass the request's filters.
func (c *Coordinator) ListTransactions(ctx context.Context, req *kmsg.ListTransactionsRequest) *kmsg.ListTransactionsResponse {
	resp := kmsg.NewPtrListTransactionsResponse()
	filter, err := txn.NewFilter(req)
	var listed []kmsg.ListTransactionsResponseTransactionState
	if err == nil {
		err = c.transactions.Each(ctx, func(m *txn.Machine, now time.Time) shard.Decision {
			listed = append(listed, m.List(filter, now)...)
			return shard.Decision{}
		})
	}
	if errors.Is(err, kerr.NotCoordinator) {
		// A shard moved meanwhile. The client asks every broker, and retries only this code.
		err = kerr.CoordinatorLoadInProgress
	}
	resp.ErrorCode = kafkaerr.Code(err)
	if err == nil {
		resp.UnknownStateFilters, resp.TransactionStates = filter.UnknownStates, filter.Finish(listed)
	}
	return resp
}
