package txn

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/shard"
)

// The versions of Kafka's TransactionLogKey and TransactionLogValue that are written.
const (
	keyVersion   = 0
	valueVersion = 1
)

func tombstone(id string) shard.Record {
	key := kmsg.TxnMetadataKey{Version: keyVersion, TransactionalID: id}
	return shard.Record{Key: key.AppendTo(make([]byte, 0, len(id)+4))}
}

func (t *transaction) record() shard.Record {
	v := kmsg.NewTxnMetadataValue()
	v.Version = valueVersion
	v.ProducerID, v.ProducerEpoch = t.producer.ID, t.producer.Epoch
	v.PreviousProducerID, v.NextProducerID = t.previousID, t.nextID
	v.TimeoutMillis = int32(t.timeout.Milliseconds())
	v.State = t.state
	v.StartTimestamp, v.LastUpdateTimestamp = t.startedMs, t.updatedMs
	if t.v2 {
		v.ClientTransactionVersion = LevelV2
	}
	if t.state != empty {
		v.Topics = []kmsg.TxnMetadataValueTopic{}
	}
	for topic, partitions := range ByTopic(t.partitions) {
		v.Topics = append(v.Topics, kmsg.TxnMetadataValueTopic{Topic: topic, Partitions: partitions})
	}
	r := tombstone(t.id)
	r.Value = v.AppendTo(make([]byte, 0, 128))
	return r
}

// isUnknownKind reports whether a key is of a kind that a later release has written.
func isUnknownKind(key []byte) bool {
	return len(key) >= 2 && binary.BigEndian.Uint16(key) != keyVersion
}

func decodeKey(key []byte) (id string, err error) {
	var k kmsg.TxnMetadataKey
	if err := k.ReadFrom(key); err != nil {
		return "", fmt.Errorf("transaction record's key: %w", err)
	}
	return k.TransactionalID, nil
}

func decodeValue(id string, value []byte) (transaction, error) {
	var v kmsg.TxnMetadataValue
	if err := v.ReadFrom(value); err != nil {
		return transaction{}, fmt.Errorf("record of transactional id %q: %w", id, err)
	}
	if v.Version < 0 || v.Version > valueVersion || v.State < empty || v.State > completeAbort {
		return transaction{}, fmt.Errorf("record of transactional id %q has version %d and state %d, which this release cannot read", id, v.Version, v.State)
	}
	t := transaction{
		id:         id,
		producer:   Producer{ID: v.ProducerID, Epoch: v.ProducerEpoch},
		timeout:    time.Duration(v.TimeoutMillis) * time.Millisecond,
		state:      v.State,
		startedMs:  v.StartTimestamp,
		updatedMs:  v.LastUpdateTimestamp,
		v2:         v.ClientTransactionVersion >= LevelV2,
		previousID: v.PreviousProducerID,
		nextID:     v.NextProducerID,
	}
	for _, topic := range v.Topics {
		t.partitions = AppendPartitions(t.partitions, topic.Topic, topic.Partitions)
	}
	t.partitions = sortedSet(t.partitions)
	return t, nil
}
