package broker

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) describeTransactions(ctx context.Context, call *protocol.Call, req *kmsg.DescribeTransactionsRequest) *kmsg.DescribeTransactionsResponse {
	resp := kmsg.NewPtrDescribeTransactionsResponse()
	// A description may be large, so a request must not multiply it.
	described := make(map[string]bool)
	for _, id := range req.TransactionalIDs {
		if !described[id] {
			described[id] = true
			resp.TransactionStates = append(resp.TransactionStates, b.describeTransaction(ctx, b.access(call), id))
		}
	}
	return resp
}

func (b *Broker) describeTransaction(ctx context.Context, access access, id string) kmsg.DescribeTransactionsResponseTransactionState {
	if err := access.check(transactionDescribe, id); err != nil {
		return kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id, ErrorCode: kafkaerr.Code(err)}
	}
	state := b.coordinator.DescribeTransaction(ctx, id)
	state.Topics = slices.DeleteFunc(state.Topics, func(t kmsg.DescribeTransactionsResponseTransactionStateTopic) bool {
		return !access.has(topicDescribe, t.Topic)
	})
	return state
}
