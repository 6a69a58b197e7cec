package broker

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol"
)

func (b *Broker) listTransactions(ctx context.Context, _ *protocol.Call, req *kmsg.ListTransactionsRequest) *kmsg.ListTransactionsResponse {
	return b.coordinator.ListTransactions(ctx, req)
}
