package broker

import (
	"context"
	"time"

	"sazava/coordinator/txn"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/protocol"
)

func (b *Broker) initProducerID(ctx context.Context, call *protocol.Call, req *kmsg.InitProducerIDRequest) *kmsg.InitProducerIDResponse {
	producer, err := b.initProducer(ctx, b.access(call), req)
	resp := kmsg.NewPtrInitProducerIDResponse()
	resp.ProducerID, resp.ProducerEpoch = producer.ID, producer.Epoch
	resp.ErrorCode = fencingCode(err, req.Version >= 4)
	return resp
}

func (a access) checkProducer(transactionalID *string) error {
	switch {
	case transactionalID != nil:
		return a.check(transactionWrite, *transactionalID)
	case a.hasOnCluster(clusterIdempotentWrite), a.policy.AllowedOnSome(a.who, topicWrite.resource(), topicWrite.operation()):
		return nil
	}
	return a.checkCluster(clusterIdempotentWrite)
}

func (b *Broker) initProducer(ctx context.Context, access access, req *kmsg.InitProducerIDRequest) (txn.Producer, error) {
	none := txn.NoProducer()
	if err := access.checkProducer(req.TransactionalID); err != nil {
		return none, err
	}
	switch {
	case (req.ProducerID == none.ID) != (req.ProducerEpoch == none.Epoch):
		return none, kerr.InvalidRequest
	case req.TransactionalID == nil:
		return b.coordinator.NewProducer(ctx)
	}
	return b.coordinator.InitProducer(ctx, txn.Init{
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
