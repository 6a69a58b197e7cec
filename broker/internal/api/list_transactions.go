package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) listTransactions(ctx context.Context, call *protocol.Call, req *kmsg.ListTransactionsRequest) *kmsg.ListTransactionsResponse {
	resp, access := s.Coordinator.ListTransactions(ctx, req), s.access(call)
	resp.TransactionStates = slices.DeleteFunc(resp.TransactionStates, func(t kmsg.ListTransactionsResponseTransactionState) bool {
		return !access.has(acl.TransactionDescribe, t.TransactionalID)
	})
	return resp
}
