package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/txn"
	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) endTxn(ctx context.Context, call *protocol.Call, req *kmsg.EndTxnRequest) *kmsg.EndTxnResponse {
	if err := s.access(call).check(acl.TransactionWrite, req.TransactionalID); err != nil {
		return &kmsg.EndTxnResponse{ErrorCode: kafkaerr.Code(err), ProducerID: -1, ProducerEpoch: -1}
	}
	next, err := s.Coordinator.EndTransaction(ctx, txn.End{
		TransactionalID: req.TransactionalID,
		Producer:        txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch},
		Commit:          req.Commit,
		V2:              req.Version >= 5,
		Connection:      call.Opened,
	})
	resp := kmsg.NewPtrEndTxnResponse()
	resp.ProducerID, resp.ProducerEpoch = next.ID, next.Epoch
	resp.ErrorCode = fencingCode(err, req.Version >= 2)
	return resp
}
