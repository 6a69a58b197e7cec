package broker

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/txn"
)

// longTimeout is one that no test reaches.
const longTimeout = 10 * time.Minute

func TestFirstTransactionProtocol(t *testing.T) {
	x := startTransactor(t, longTimeout)
	x.produce(10, 0, "unadded", kerr.InvalidTxnState)
	x.produce(11, 0, "unadded", kerr.TransactionAbortable)
	x.commitOffset(3, 1, kerr.InvalidTxnState)
	x.commitOffset(4, 1, kerr.TransactionAbortable)
	x.add(3, kerr.OperationNotAttempted, 0, 9)
	x.add(3, kerr.UnknownTopicOrPartition, 9)
	x.end(4, kgo.TryAbort, kerr.InvalidTxnState)

	x.add(3, nil, 0)
	x.produce(11, 0, "a", nil)
	x.addOffsets(4, nil)
	x.commitOffset(4, 5, nil)
	x.wantStableOffset(-1, kerr.UnstableOffsetCommit)
	x.end(4, kgo.TryCommit, nil)
	x.end(4, kgo.TryCommit, nil)
	x.wantStableOffset(5, nil)
	x.produce(10, 1, "late", kerr.InvalidTxnState)
	x.commitOffset(3, 6, kerr.InvalidTxnState)

	x.add(0, nil, 0)
	x.produce(3, 1, "aborted", nil)
	x.addOffsets(0, nil)
	x.commitOffset(0, 7, nil)
	x.end(0, kgo.TryAbort, nil)
	x.awaitState("CompleteAbort")
	x.wantStableOffset(5, nil)
	x.wantCommitted("a")
}

func TestEpochPerTransactionFencesWhatComesLate(t *testing.T) {
	first := startTransactor(t, longTimeout)
	first.produce(12, 0, "a", nil)
	first.commitOffset(5, 5, nil)
	second := first.end(5, kgo.TryCommit, nil)
	second.produce(12, 0, "b", nil)

	first.produce(12, 1, "late", kerr.InvalidProducerEpoch)
	first.commitOffset(5, 6, kerr.InvalidProducerEpoch)
	first.end(5, kgo.TryAbort, kerr.ProducerFenced)
	first.abortMarker("t", 0, 0, kerr.InvalidProducerEpoch)
	second.abortMarker("t", 2, 0, kerr.InvalidProducerEpoch)
	second.abortMarker("t", 0, -1, kerr.TransactionCoordinatorFenced)
	second.abortMarker("missing", 0, 0, kerr.UnknownTopicOrPartition)
	second.as(txn.NoProducer()).abortMarker("t", 0, 0, kerr.InvalidRequest)

	second.end(5, kgo.TryCommit, nil)
	second.wantStableOffset(5, nil)
	second.wantCommitted("ab")
}

func TestFencedProducerGetsTheCodeOfItsVersion(t *testing.T) {
	old := startTransactor(t, longTimeout)
	old.produce(12, 0, "abandoned", nil)
	old.as(txn.NoProducer()).init(5, longTimeout, nil)

	old.init(3, longTimeout, kerr.InvalidProducerEpoch)
	old.init(4, longTimeout, kerr.ProducerFenced)
	old.add(1, kerr.InvalidProducerEpoch, 0)
	old.add(2, kerr.ProducerFenced, 0)
	old.addOffsets(1, kerr.InvalidProducerEpoch)
	old.addOffsets(2, kerr.ProducerFenced)
	old.end(1, kgo.TryCommit, kerr.InvalidProducerEpoch)
	old.end(2, kgo.TryCommit, kerr.ProducerFenced)
	old.produce(12, 1, "fenced", kerr.InvalidProducerEpoch)
	old.commitOffset(5, 1, kerr.InvalidProducerEpoch)
	old.wantCommitted("")
}

func TestBadInitProducerIDIsRefused(t *testing.T) {
	x := startTransactor(t, longTimeout)
	x.init(5, 0, kerr.InvalidTransactionTimeout)
	x.init(5, 15*time.Minute+time.Millisecond, kerr.InvalidTransactionTimeout)
	x.as(txn.Producer{ID: x.ID, Epoch: -1}).init(5, longTimeout, kerr.InvalidRequest)
	for _, x.id = range []string{"", strings.Repeat("x", 1<<15)} {
		x.init(5, longTimeout, kerr.InvalidRequest)
	}
	wantCode(t, request(t, x.b, &kmsg.FindCoordinatorRequest{Version: 6, CoordinatorType: 2, CoordinatorKeys: []string{"k"}}).Coordinators[0].ErrorCode, kerr.InvalidRequest)
}

func TestTimeoutAbortsAndTheIDThenExpires(t *testing.T) {
	x := startTransactor(t, time.Millisecond)
	x.add(3, nil, 0)
	x.awaitState("CompleteAbort")
	x.produce(11, 0, "late", kerr.InvalidProducerEpoch)
	x = x.init(5, longTimeout, nil)

	x.b = restartBroker(t, x.b, "transactional.id.expiration.ms=1")
	eventually(t, "the id's expiry", func() bool {
		described := request(t, x.b, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{x.id}})
		return described.TransactionStates[0].ErrorCode == kerr.TransactionalIDNotFound.Code
	})
	x.add(3, kerr.InvalidProducerIDMapping, 0)
}

func TestOpenTransactionOutlivesARestart(t *testing.T) {
	x := startTransactor(t, longTimeout)
	x.produce(12, 0, "a", nil)
	x.commitOffset(5, 5, nil)
	x.b = restartBroker(t, x.b)
	x.wantStableOffset(-1, kerr.UnstableOffsetCommit)
	x.produce(12, 1, "b", nil)
	x.end(5, kgo.TryCommit, nil)
	x.awaitState("CompleteCommit")
	x.b = restartBroker(t, x.b)
	x.wantStableOffset(5, nil)
	x.wantCommitted("ab")
}

func TestTransactionEndsAfterItsTopicIsDeleted(t *testing.T) {
	x := startTransactor(t, longTimeout)
	x.produce(12, 0, "a", nil)
	deletion := &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"t"}, TimeoutMillis: int32(patience.Milliseconds())}
	wantCode(t, request(t, x.b, deletion).Topics[0].ErrorCode, nil)
	x.end(5, kgo.TryCommit, nil)
	x.awaitState("CompleteCommit")
}

func TestClientCommitsAndAbortsBackToBack(t *testing.T) {
	x := startTransactor(t, longTimeout)
	producer := newClient(t, x.b, kgo.TransactionalID("client"), kgo.DefaultProduceTopic("t"), kgo.TransactionTimeout(longTimeout))
	for range 20 {
		for value, outcome := range map[string]kgo.TransactionEndTry{"c": kgo.TryCommit, "a": kgo.TryAbort} {
			must(t, producer.BeginTransaction())
			must(t, producer.ProduceSync(testContext(t), kgo.StringRecord(value)).FirstErr())
			must(t, producer.EndTransaction(testContext(t), outcome))
		}
	}
	x.wantCommitted(strings.Repeat("c", 20))
}
