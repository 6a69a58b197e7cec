package broker

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/protocol/batch"
	"sazava/protocol/peer"
)

// awaitLeaderOfT returns once partition 0 of topic t takes writes.
func awaitLeaderOfT(t *testing.T, b *Broker) {
	t.Helper()
	eventually(t, "a leader", func() bool {
		return request(t, b, &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: "t", Partitions: []int32{0}}}}).Topics[0].Partitions[0].ErrorCode == 0
	})
}

func TestAProducerOutlivesItsTopicAndKeepsItsOrder(t *testing.T) {
	b := startBroker(t)
	id := request(t, b, &kmsg.InitProducerIDRequest{Version: 1}).ProducerID
	send := func(sequence int32, want *kerr.Error) {
		t.Helper()
		req := produceTo(9, "t", [16]byte{}, batchOf(&batch.Producer{ID: id, BaseSequence: sequence}, "v"))
		wantCode(t, request(t, b, req).Topics[0].Partitions[0].ErrorCode, want)
	}
	create := func() {
		createTopic(t, b, "t", 1)
		awaitLeaderOfT(t, b)
	}
	remove := func() {
		wantCode(t, request(t, b, &kmsg.DeleteTopicsRequest{Version: 3, TimeoutMillis: 60_000, TopicNames: []string{"t"}}).Topics[0].ErrorCode, nil)
	}
	create()
	send(1, kerr.OutOfOrderSequenceNumber)
	send(1, kerr.OutOfOrderSequenceNumber)
	send(0, nil)
	send(1, nil)

	// Sequence 2 went to another broker, which will refuse it.
	remove()
	create()
	send(3, kerr.NotEnoughReplicas)
	send(4, kerr.NotEnoughReplicas)
	send(2, nil)
	send(3, nil)
	send(4, nil)

	// Another producer's record does not let 6 overtake 5.
	remove()
	send(5, kerr.UnknownTopicOrPartition)
	create()
	wantCode(t, request(t, b, produceTo(9, "t", [16]byte{}, batchOf(nil, "v"))).Topics[0].Partitions[0].ErrorCode, nil)
	send(6, kerr.NotEnoughReplicas)
	send(5, nil)
	send(6, nil)

	remove()
	b = restartBroker(t, b)
	create()
	send(7, kerr.NotEnoughReplicas)
	send(7, nil)
}

// usedConnection returns a connection that the broker has accepted.
func usedConnection(t *testing.T, b *Broker) peer.Conn {
	t.Helper()
	conn := connect(t, b)
	_, err := conn.Request(testContext(t), &kmsg.MetadataRequest{Version: 9})
	must(t, err)
	return conn
}

func requestOn[Response kmsg.Response](t *testing.T, conn peer.Conn, req typedRequest[Response]) Response {
	t.Helper()
	resp, err := req.RequestWith(testContext(t), conn)
	must(t, err)
	return resp
}

func TestLateRequestsOfTheFirstProtocolMissTheNextTransaction(t *testing.T) {
	x := startTransactor(t, time.Minute)
	left, kept := usedConnection(t, x.b), usedConnection(t, x.b)
	produce := func(conn peer.Conn, sequence int32, value string, want *kerr.Error) {
		t.Helper()
		req := produceTo(9, "t", [16]byte{}, batchOf(&batch.Producer{ID: x.ID, Epoch: x.Epoch, BaseSequence: sequence, Transactional: true}, value))
		req.TransactionID = &x.id
		wantCode(t, requestOn(t, conn, req).Topics[0].Partitions[0].ErrorCode, want)
	}
	commit := &kmsg.EndTxnRequest{Version: 3, TransactionalID: x.id, ProducerID: x.ID, ProducerEpoch: x.Epoch, Commit: true}
	x.add(3, nil, 0)
	x.addOffsets(3, nil)
	x.produce(9, 0, "aborted", nil)
	x.end(3, kgo.TryAbort, nil)

	x.add(3, nil, 0)
	x.addOffsets(3, nil)
	produce(left, 1, "late", kerr.NotEnoughReplicas)
	produce(kept, 1, "a", kerr.NotEnoughReplicas)
	produce(kept, 1, "a", nil)
	produce(left, 2, "late", kerr.NotEnoughReplicas)
	produce(kept, 2, "b", nil)

	offset := &kmsg.TxnOffsetCommitRequest{
		Version: 3, TransactionalID: x.id, ProducerID: x.ID, ProducerEpoch: x.Epoch, Group: "g", Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: "t", Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: 4}}}},
	}
	wantCode(t, requestOn(t, left, offset).Topics[0].Partitions[0].ErrorCode, kerr.CoordinatorLoadInProgress)
	replaced := usedConnection(t, x.b)
	x.commitOffset(3, 9, nil)
	wantCode(t, requestOn(t, replaced, offset).Topics[0].Partitions[0].ErrorCode, kerr.CoordinatorLoadInProgress)

	wantCode(t, requestOn(t, left, commit).ErrorCode, kerr.ConcurrentTransactions)
	produce(kept, 3, "c", nil)
	wantCode(t, requestOn(t, kept, commit).ErrorCode, kerr.ConcurrentTransactions)
	wantCode(t, requestOn(t, kept, commit).ErrorCode, nil)
	x.awaitState("CompleteCommit")
	x.wantStableOffset(9, nil)
	x.wantCommitted("abc")
}

func TestALateMarkerOfTheFirstProtocolEndsNothing(t *testing.T) {
	x := startTransactor(t, time.Minute)
	repeat := func(leaderEpoch byte, want *kerr.Error) {
		t.Helper()
		marker := kmsg.WriteTxnMarkersRequestMarker{
			ProducerID: x.ID, ProducerEpoch: x.Epoch, Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: "t", Partitions: []int32{0}}},
		}
		// The prepare record followed those of InitProducerId and AddPartitionsToTxn.
		marker.UnknownTags.Set(10_000, []byte{7: 2, 11: leaderEpoch})
		resp := request(t, x.b, &kmsg.WriteTxnMarkersRequest{Version: 2, Markers: []kmsg.WriteTxnMarkersRequestMarker{marker}})
		wantCode(t, resp.Markers[0].Topics[0].Partitions[0].ErrorCode, want)
	}
	x.add(3, nil, 0)
	x.produce(9, 0, "aborted", nil)
	x.end(3, kgo.TryAbort, nil)
	x.add(3, nil, 0)
	x.produce(9, 1, "a", nil)
	repeat(0, kerr.InvalidProducerEpoch)
	repeat(9, kerr.NotLeaderForPartition)
	x.end(3, kgo.TryCommit, nil)
	x.wantCommitted("a")
}

func TestSequencesStartAtZeroAfterInitProducerIDAborts(t *testing.T) {
	x := startTransactor(t, time.Minute)
	x.add(3, nil, 0)
	x.produce(9, 0, "aborted", nil)
	x = x.init(4, time.Minute, nil)
	x.add(3, nil, 0)
	x.produce(9, 1, "b", kerr.OutOfOrderSequenceNumber)
	x.produce(9, 0, "a", nil)
	for _, topic := range []string{"__consumer_offsets", "__transaction_state"} {
		wantCode(t, request(t, x.b, &kmsg.AddPartitionsToTxnRequest{
			Version: 3, TransactionalID: x.id, ProducerID: x.ID, ProducerEpoch: x.Epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: topic, Partitions: []int32{0}}},
		}).Topics[0].Partitions[0].ErrorCode, kerr.TopicAuthorizationFailed)
	}
}
