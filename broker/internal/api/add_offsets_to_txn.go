package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/txn"
	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (s *Server) addOffsetsToTxn(ctx context.Context, call *protocol.Call, req *kmsg.AddOffsetsToTxnRequest) *kmsg.AddOffsetsToTxnResponse {
	if err := s.access(call).checkTransactionalCommit(req.TransactionalID, req.Group); err != nil {
		return &kmsg.AddOffsetsToTxnResponse{ErrorCode: kafkaerr.Code(err)}
	}
	err := s.Coordinator.AddOffsets(ctx, txn.Claim{
		TransactionalID: req.TransactionalID, Producer: txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch}, Connection: call.Opened,
	}, req.Group)
	resp := kmsg.NewPtrAddOffsetsToTxnResponse()
	resp.ErrorCode = fencingCode(err, req.Version >= 2)
	return resp
}
