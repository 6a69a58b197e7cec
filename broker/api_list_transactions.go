package broker

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

func (b *Broker) listTransactions(ctx context.Context, call *protocol.Call, req *kmsg.ListTransactionsRequest) *kmsg.ListTransactionsResponse {
	resp, access := b.coordinator.ListTransactions(ctx, req), b.access(call)
	resp.TransactionStates = slices.DeleteFunc(resp.TransactionStates, func(t kmsg.ListTransactionsResponseTransactionState) bool {
		return !access.has(transactionDescribe, t.TransactionalID)
	})
	return resp
}
