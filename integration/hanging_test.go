package integration

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"sazava/integration/internal/cluster"
)

// hang writes to a transaction that was never begun at its coordinator, as a late request of an old client does.
func (s *site) hang(t *testing.T, id string) {
	t.Helper()
	producer := s.newClient(t, kgo.TransactionalID(id))
	producerID, epoch, err := producer.ProducerID(patient(t))
	check(t, err)
	const transactional, lengthFrom, checkedFrom = 0x10, 12, 21
	record, now := kmsg.Record{Value: []byte(id)}, time.Now().Add(-time.Hour).UnixMilli()
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	batch := kmsg.RecordBatch{
		Magic: 2, Attributes: transactional, FirstTimestamp: now, MaxTimestamp: now, ProducerID: producerID, ProducerEpoch: epoch, NumRecords: 1, Records: record.AppendTo(nil),
	}
	raw := batch.AppendTo(nil)
	batch.Length, batch.CRC = int32(len(raw)-lengthFrom), int32(crc32.Checksum(raw[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)))
	request := kmsg.NewPtrProduceRequest()
	request.TransactionID, request.Acks, request.TimeoutMillis = &id, -1, int32(patience.Milliseconds())
	request.Topics = []kmsg.ProduceRequestTopic{{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: batch.AppendTo(nil)}}}}
	response, err := request.RequestWith(patient(t), s.newClient(t, kgo.MaxVersions(kversion.V3_5_0())).Broker(1))
	check(t, err)
	check(t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
}

func TestHangingTransactionsAreFoundAndAborted(t *testing.T) {
	t.Parallel()
	s := run(t, cluster.Config{Settings: []string{"transaction.partition.verification.enable=false", "transaction.state.log.num.partitions=1"}})
	s.do(t, "topic create load")
	s.awaitInSync(t, topic)
	s.hang(t, "first")
	s.hang(t, "second")
	check(t, s.client.ProduceSync(patient(t), &kgo.Record{Topic: topic, Value: []byte("behind")}).FirstErr())
	wantHanging := func(count int, committed string) {
		t.Helper()
		s.awaitOutput(t, "transaction hanging --idle 0s", fmt.Sprintf(`^(TOPIC.*\n)?(load .*\n){%d}$`, count))
		s.awaitOutput(t, "consume load --until-end --read-committed", "^"+committed+"$")
	}
	wantHanging(2, "")
	s.do(t, "transaction abort --topic load -p 0 --offset 0")
	wantHanging(1, "")
	script := "kafka-transactions --bootstrap-server " + s.Bootstrap()
	if found := runScript(t, script+" find-hanging --broker-id 1"); strings.Count(found, "load") != 1 {
		t.Errorf("the script finds:\n%s", found)
	}
	runScript(t, script+" abort --topic load --partition 0 --start-offset 1")
	wantHanging(0, "behind\n")
}
