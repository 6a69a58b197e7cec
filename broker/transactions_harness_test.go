package broker

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/txn"
	"sazava/protocol/batch"
)

// A transactor speaks for one transactional id, request by request. It writes
// to partition 0 of topic t, and commits offsets for group g. Its methods take
// the version to send and the error to expect.
type transactor struct {
	t  *testing.T
	b  *Broker
	id string
	txn.Producer
}

func startTransactor(t *testing.T, timeout time.Duration, settings ...string) transactor {
	t.Helper()
	b := startBroker(t, append(settings, "offsets.topic.num.partitions=2", "transaction.state.log.num.partitions=2")...)
	createTopic(t, b, "t", 1)
	for keyType := range int8(2) {
		wantCode(t, request(t, b, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorType: keyType}).ErrorCode, nil)
	}
	return transactor{t: t, b: b, id: "x", Producer: txn.NoProducer()}.init(5, timeout, nil)
}

func (x transactor) as(p txn.Producer) transactor {
	x.Producer = p
	return x
}

// expect repeats a call for as long as a client would, which on a slow machine it may have to.
func (x transactor) expect(want *kerr.Error, call func() int16) {
	x.t.Helper()
	var code int16
	eventually(x.t, "a final answer", func() bool {
		code = call()
		return code != kerr.ConcurrentTransactions.Code && code != kerr.CoordinatorLoadInProgress.Code && code != kerr.NotEnoughReplicas.Code
	})
	wantCode(x.t, code, want)
}

func (x transactor) init(version int16, timeout time.Duration, want *kerr.Error) transactor {
	x.t.Helper()
	var resp *kmsg.InitProducerIDResponse
	x.expect(want, func() int16 {
		resp = request(x.t, x.b, &kmsg.InitProducerIDRequest{
			Version: version, TransactionalID: &x.id, TransactionTimeoutMillis: int32(timeout.Milliseconds()), ProducerID: x.ID, ProducerEpoch: x.Epoch,
		})
		return resp.ErrorCode
	})
	return x.as(txn.Producer{ID: resp.ProducerID, Epoch: resp.ProducerEpoch})
}

// add expects its error for the first partition.
func (x transactor) add(version int16, want *kerr.Error, partitions ...int32) {
	x.t.Helper()
	x.expect(want, func() int16 {
		return request(x.t, x.b, &kmsg.AddPartitionsToTxnRequest{
			Version: version, TransactionalID: x.id, ProducerID: x.ID, ProducerEpoch: x.Epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: "t", Partitions: partitions}},
		}).Topics[0].Partitions[0].ErrorCode
	})
}

func (x transactor) addOffsets(version int16, want *kerr.Error) {
	x.t.Helper()
	x.expect(want, func() int16 {
		return request(x.t, x.b, &kmsg.AddOffsetsToTxnRequest{Version: version, TransactionalID: x.id, ProducerID: x.ID, ProducerEpoch: x.Epoch, Group: "g"}).ErrorCode
	})
}

func (x transactor) produce(version int16, sequence int32, value string, want *kerr.Error) {
	x.t.Helper()
	req := produceTo(version, "t", [16]byte{}, batchOf(&batch.Producer{ID: x.ID, Epoch: x.Epoch, BaseSequence: sequence, Transactional: true}, value))
	req.TransactionID = &x.id
	x.expect(want, func() int16 { return request(x.t, x.b, req).Topics[0].Partitions[0].ErrorCode })
}

func (x transactor) commitOffset(version int16, offset int64, want *kerr.Error) {
	x.t.Helper()
	x.expect(want, func() int16 {
		return request(x.t, x.b, &kmsg.TxnOffsetCommitRequest{
			Version: version, TransactionalID: x.id, ProducerID: x.ID, ProducerEpoch: x.Epoch, Group: "g", Generation: -1,
			Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: "t", Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset}}}},
		}).Topics[0].Partitions[0].ErrorCode
	})
}

func (x transactor) end(version int16, outcome kgo.TransactionEndTry, want *kerr.Error) transactor {
	x.t.Helper()
	var resp *kmsg.EndTxnResponse
	x.expect(want, func() int16 {
		resp = request(x.t, x.b, &kmsg.EndTxnRequest{Version: version, TransactionalID: x.id, ProducerID: x.ID, ProducerEpoch: x.Epoch, Commit: bool(outcome)})
		return resp.ErrorCode
	})
	return x.as(txn.Producer{ID: resp.ProducerID, Epoch: resp.ProducerEpoch})
}

func (x transactor) abortMarker(topic string, transactionVersion int8, coordinatorEpoch int32, want *kerr.Error) {
	x.t.Helper()
	wantCode(x.t, request(x.t, x.b, &kmsg.WriteTxnMarkersRequest{Version: 2, Markers: []kmsg.WriteTxnMarkersRequestMarker{{
		ProducerID: x.ID, ProducerEpoch: x.Epoch, CoordinatorEpoch: coordinatorEpoch, TransactionVersion: transactionVersion,
		Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: topic, Partitions: []int32{0}}},
	}}}).Markers[0].Topics[0].Partitions[0].ErrorCode, want)
}

func (x transactor) awaitState(state string) {
	x.t.Helper()
	eventually(x.t, state, func() bool {
		return request(x.t, x.b, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{x.id}}).TransactionStates[0].State == state
	})
}

func (x transactor) wantStableOffset(offset int64, want *kerr.Error) {
	x.t.Helper()
	var got kmsg.OffsetFetchResponseTopicPartition
	eventually(x.t, "the group's shard", func() bool {
		resp := request(x.t, x.b, &kmsg.OffsetFetchRequest{
			Version: 7, Group: "g", RequireStable: true, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: []int32{0}}},
		})
		if resp.ErrorCode == 0 {
			got = resp.Topics[0].Partitions[0]
		}
		return resp.ErrorCode == 0
	})
	if wantCode(x.t, got.ErrorCode, want); got.Offset != offset {
		x.t.Fatalf("the group is at offset %d, want %d", got.Offset, offset)
	}
}

// wantCommitted reads up to a record that it adds, and so hangs if a transaction does.
func (x transactor) wantCommitted(want string) {
	x.t.Helper()
	wantCode(x.t, request(x.t, x.b, produceTo(9, "t", [16]byte{}, batchOf(nil, "."))).Topics[0].Partitions[0].ErrorCode, nil)
	reader := newClient(x.t, x.b, kgo.ConsumeTopics("t"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	var got string
	for ctx := testContext(x.t); !strings.HasSuffix(got, "."); {
		fetches := reader.PollFetches(ctx)
		must(x.t, fetches.Err())
		for record := range fetches.RecordsAll() {
			got += string(record.Value)
		}
	}
	if got != want+"." {
		x.t.Fatalf("read_committed gives %q, want %q", got, want+".")
	}
}
