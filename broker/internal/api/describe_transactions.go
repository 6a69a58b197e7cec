package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) describeTransactions(ctx context.Context, call *protocol.Call, req *kmsg.DescribeTransactionsRequest) *kmsg.DescribeTransactionsResponse {
	resp := kmsg.NewPtrDescribeTransactionsResponse()
	// A description may be large, so a request must not multiply it.
	described := make(map[string]bool)
	for _, id := range req.TransactionalIDs {
		if !described[id] {
			described[id] = true
			resp.TransactionStates = append(resp.TransactionStates, s.describeTransaction(ctx, s.access(call), id))
		}
	}
	return resp
}

func (s *Server) describeTransaction(ctx context.Context, access access, id string) kmsg.DescribeTransactionsResponseTransactionState {
	if err := access.check(acl.TransactionDescribe, id); err != nil {
		return kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id, ErrorCode: kafkaerr.Code(err)}
	}
	state := s.Coordinator.DescribeTransaction(ctx, id)
	state.Topics = slices.DeleteFunc(state.Topics, func(t kmsg.DescribeTransactionsResponseTransactionStateTopic) bool {
		return !access.has(acl.TopicDescribe, t.Topic)
	})
	return state
}
