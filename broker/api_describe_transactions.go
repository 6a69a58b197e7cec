package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

func (b *Broker) describeTransactions(ctx context.Context, _ *protocol.Call, req *kmsg.DescribeTransactionsRequest) *kmsg.DescribeTransactionsResponse {
	resp := kmsg.NewPtrDescribeTransactionsResponse()
	// A description may be large, so a request must not multiply it.
	described := make(map[string]bool)
	for _, id := range req.TransactionalIDs {
		if !described[id] {
			described[id] = true
			resp.TransactionStates = append(resp.TransactionStates, b.coordinator.DescribeTransaction(ctx, id))
		}
	}
	return resp
}
