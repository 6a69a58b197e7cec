package broker

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
	"sazava/internal/txntypes"
	"sazava/protocol"
)

func (b *Broker) initProducerID(ctx context.Context, _ *protocol.Call, req *kmsg.InitProducerIDRequest) *kmsg.InitProducerIDResponse {
	producer, err := b.initProducer(ctx, req)
	resp := kmsg.NewPtrInitProducerIDResponse()
	resp.ProducerID, resp.ProducerEpoch = producer.ID, producer.Epoch
	resp.ErrorCode = fencingCode(err, req.Version >= 4)
	return resp
}

func (b *Broker) initProducer(ctx context.Context, req *kmsg.InitProducerIDRequest) (txntypes.Producer, error) {
	none := txntypes.NoProducer()
	switch {
	case (req.ProducerID == none.ID) != (req.ProducerEpoch == none.Epoch):
		return none, kerr.InvalidRequest
	case req.TransactionalID == nil:
		return b.coordinator.NewProducer(ctx)
	}
	return b.coordinator.InitProducer(ctx, txntypes.Init{
		TransactionalID: *req.TransactionalID,
		Timeout:         time.Duration(req.TransactionTimeoutMillis) * time.Millisecond,
		Current:         txntypes.Producer{ID: req.ProducerID, Epoch: req.ProducerEpoch},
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
