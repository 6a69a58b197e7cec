package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/wake"
)

// A Transaction is what a coordinator knows of a transactional id.
type Transaction struct {
	ID            string `json:"id"`
	State         string `json:"state"`
	Coordinator   int32  `json:"coordinator"`
	ProducerID    int64  `json:"producerId"`
	ProducerEpoch int16  `json:"producerEpoch"`
	TimeoutMillis int32  `json:"timeoutMs"`
	// Start is in Unix milliseconds, or -1.
	Start      int64       `json:"start"`
	Partitions []Partition `json:"partitions"`
}

// A TransactionFilter chooses transactions. Its zero value chooses all.
type TransactionFilter struct {
	// RunningFor is the least age, in milliseconds.
	RunningFor *int64
	Pattern    *string
	Producers  []int64
}

// Transactions gives only the id, state, coordinator and producer of each.
func (c *Client) Transactions(ctx context.Context, filter TransactionFilter) ([]Transaction, error) {
	req := kmsg.NewPtrListTransactionsRequest()
	req.DurationFilterMillis, req.TransactionalIDPattern, req.ProducerIDFilters = *cmp.Or(filter.RunningFor, new(int64(-1))), filter.Pattern, filter.Producers
	var all []Transaction
	for _, shard := range c.RequestSharded(ctx, req) {
		resp, ok := shard.Resp.(*kmsg.ListTransactionsResponse)
		if shard.Err != nil || !ok {
			return nil, shard.Err
		}
		if err := Refused(resp.ErrorCode, nil); err != nil {
			return nil, err
		}
		for _, t := range resp.TransactionStates {
			all = append(all, Transaction{ID: t.TransactionalID, State: t.TransactionState, Coordinator: shard.Meta.NodeID, ProducerID: t.ProducerID})
		}
	}
	slices.SortFunc(all, func(a, b Transaction) int { return cmp.Compare(a.ID, b.ID) })
	return all, nil
}

// DescribeTransactions gives all that is known of those that exist.
func (c *Client) DescribeTransactions(ctx context.Context, listed []Transaction) ([]Transaction, error) {
	var ids []string
	for _, t := range listed {
		ids = append(ids, t.ID)
	}
	if len(ids) == 0 {
		return nil, nil
	}
	described, err := c.Admin.DescribeTransactions(ctx, ids...)
	var all []Transaction
	for _, t := range described.Sorted() {
		if t.Err == nil {
			all = append(all, Transaction{t.TxnID, t.State, t.Coordinator, t.ProducerID, t.ProducerEpoch, t.TimeoutMillis, t.StartTimestamp, flatten(t.Topics)})
		} else if !errors.Is(t.Err, kerr.TransactionalIDNotFound) {
			err = cmp.Or(err, Explained(t.Err, ""))
		}
	}
	return all, err
}

// Transaction describes one, or fails with kerr.TransactionalIDNotFound.
func (c *Client) Transaction(ctx context.Context, id string) (Transaction, error) {
	found, err := c.DescribeTransactions(ctx, []Transaction{{ID: id}})
	if err != nil || len(found) == 0 {
		return Transaction{}, cmp.Or[error](err, &RefusedError{kerr.TransactionalIDNotFound, fmt.Sprintf("transactional id %q does not exist", id)})
	}
	return found[0], nil
}

// Fence aborts the open transaction of an id, if there is one, and shuts its producer out.
func (c *Client) Fence(ctx context.Context, id string) error {
	const timeoutMillis = 30_000
	for {
		req := kmsg.NewPtrInitProducerIDRequest()
		req.TransactionalID, req.TransactionTimeoutMillis = &id, timeoutMillis
		resp, err := req.RequestWith(ctx, c)
		if err != nil {
			return err
		}
		if resp.ErrorCode != kerr.ConcurrentTransactions.Code || wake.Sleep(ctx, retryPause) != nil {
			return Refused(resp.ErrorCode, nil)
		}
	}
}

// A ProducerState is what a partition remembers of a producer.
type ProducerState struct {
	Partition
	ID               int64 `json:"producerId"`
	Epoch            int32 `json:"producerEpoch"`
	CoordinatorEpoch int32 `json:"coordinatorEpoch"`
	LastSequence     int32 `json:"lastSequence"`
	LastTimestamp    int64 `json:"lastTimestamp"`
	// OpenFrom is the first offset of its open transaction, or -1.
	OpenFrom int64 `json:"openFrom"`
}

// Producers asks one broker, or each partition's leader if that is negative.
func (c *Client) Producers(ctx context.Context, broker int32, partitions []Partition) ([]ProducerState, error) {
	if len(partitions) == 0 {
		return nil, nil
	}
	req := kmsg.NewPtrDescribeProducersRequest()
	for topic, indexes := range byTopic(partitions) {
		req.Topics = append(req.Topics, kmsg.DescribeProducersRequestTopic{Topic: topic, Partitions: indexes})
	}
	var asked kmsg.Requestor = c
	if broker >= 0 {
		asked = c.Broker(int(broker))
	}
	resp, err := req.RequestWith(ctx, asked)
	if err != nil {
		return nil, err
	}
	var all []ProducerState
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			partition := Partition{topic.Topic, p.Partition}
			if err := Refused(p.ErrorCode, p.ErrorMessage); err != nil {
				return nil, fmt.Errorf("%v: %w", partition, err)
			}
			for _, s := range p.ActiveProducers {
				all = append(all, ProducerState{partition, s.ProducerID, s.ProducerEpoch, s.CoordinatorEpoch, s.LastSequence, s.LastTimestamp, s.CurrentTxnStartOffset})
			}
		}
	}
	slices.SortFunc(all, func(a, b ProducerState) int { return cmp.Or(a.Compare(b.Partition), cmp.Compare(a.ID, b.ID)) })
	return all, nil
}

// Hanging finds the transactions that are open in a partition, were last written to before a time, and that no coordinator will end.
func (c *Client) Hanging(ctx context.Context, broker int32, partitions []Partition, before time.Time) ([]ProducerState, error) {
	open, err := c.Producers(ctx, broker, partitions)
	open = slices.DeleteFunc(open, func(p ProducerState) bool { return p.OpenFrom < 0 || p.LastTimestamp >= before.UnixMilli() })
	if err != nil || len(open) == 0 {
		return nil, err
	}
	var filter TransactionFilter
	for _, p := range open {
		filter.Producers = append(filter.Producers, p.ID)
	}
	known, err := c.Transactions(ctx, filter)
	if err == nil {
		known, err = c.DescribeTransactions(ctx, known)
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(open, func(p ProducerState) bool {
		return slices.ContainsFunc(known, func(t Transaction) bool { return t.ProducerID == p.ID && slices.Contains(t.Partitions, p.Partition) })
	}), nil
}

// OpenAt returns the producer whose open transaction starts at an offset.
func (c *Client) OpenAt(ctx context.Context, partition Partition, offset int64) (ProducerState, error) {
	producers, err := c.Producers(ctx, -1, []Partition{partition})
	for _, p := range producers {
		if p.OpenFrom == offset && offset >= 0 {
			return p, nil
		}
	}
	return ProducerState{}, cmp.Or(err, fmt.Errorf("no open transaction starts at offset %d of %v", offset, partition))
}

// WriteAbort ends a producer's transaction in one partition, without its coordinator.
func (c *Client) WriteAbort(ctx context.Context, p ProducerState) error {
	written, err := c.Admin.WriteTxnMarkers(ctx, kadm.TxnMarkers{
		ProducerID: p.ID, ProducerEpoch: int16(p.Epoch), CoordinatorEpoch: max(0, p.CoordinatorEpoch), Topics: SetOf([]Partition{p.Partition}),
	})
	written.EachPartition(func(r kadm.TxnMarkersPartitionResponse) { err = cmp.Or(err, Explained(r.Err, "")) })
	return err
}
