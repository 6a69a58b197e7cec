package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/txn"
	"sazava/internal/kafkaerr"
	"sazava/internal/security/acl"
	"sazava/protocol"
)

func (s *Server) initProducerID(ctx context.Context, call *protocol.Call, req *kmsg.InitProducerIDRequest) *kmsg.InitProducerIDResponse {
	producer, err := s.initProducer(ctx, s.access(call), req)
	resp := kmsg.NewPtrInitProducerIDResponse()
	resp.ProducerID, resp.ProducerEpoch = producer.ID, producer.Epoch
	resp.ErrorCode = fencingCode(err, req.Version >= 4)
	return resp
}

func (a access) checkProducer(transactionalID *string) error {
	switch {
	case transactionalID != nil:
		return a.check(acl.TransactionWrite, *transactionalID)
	case a.hasOnCluster(acl.ClusterIdempotentWrite), a.policy.AllowedOnSome(a.who, acl.TopicWrite.Resource(), acl.TopicWrite.Operation()):
		return nil
	}
	return a.checkCluster(acl.ClusterIdempotentWrite)
}

func (s *Server) initProducer(ctx context.Context, access access, req *kmsg.InitProducerIDRequest) (txn.Producer, error) {
	none := txn.NoProducer()
	if err := access.checkProducer(req.TransactionalID); err != nil {
		return none, err
	}
	switch {
	case (req.ProducerID == none.ID) != (req.ProducerEpoch == none.Epoch):
		return none, kerr.InvalidRequest
	case req.TransactionalID == nil:
		return s.Coordinator.NewProducer(ctx)
	}
	return s.Coordinator.InitProducer(ctx, txn.Init{
		TransactionalID: *req.TransactionalID,
		Timeout:         time.Duration(req.TransactionTimeoutMillis) * time.Millisecond,
		Current:         txn.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch},
	})
}

// fencingCode returns the code of err for a request that may predate PRODUCER_FENCED.
func fencingCode(err error, knowsFenced bool) int16 {
	code := kafkaerr.Code(err)
	if code == kerr.ProducerFenced.Code && !knowsFenced {
		return kerr.InvalidProducerEpoch.Code
	}
	return code
}
