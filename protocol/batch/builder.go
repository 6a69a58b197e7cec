package batch

import (
	"encoding/binary"
	"math/bits"

	"github.com/twmb/franz-go/pkg/kbin"
)

// A Producer is the idempotent or transactional writer of a batch.
type Producer struct {
	ID            int64
	Epoch         int16
	BaseSequence  int32
	Transactional bool
}

// A Builder makes uncompressed batches at base offset 0. Its zero value is empty.
type Builder struct {
	buf           []byte
	count         int32
	baseTimestamp int64
	maxTimestamp  int64
}

// A Header is one of a record's.
type Header struct{ Key, Value string }

// Add appends a record. A nil key or value is stored as null.
func (w *Builder) Add(unixMilli int64, key, value []byte, headers ...Header) {
	if w.count == 0 {
		w.buf = append(w.buf[:0], make([]byte, HeaderSize)...)
		w.baseTimestamp, w.maxTimestamp = unixMilli, unixMilli
	}
	delta := unixMilli - w.baseTimestamp
	size := 1 + varintSize(delta) + varintSize(int64(w.count)) + fieldSize(key) + fieldSize(value) + varintSize(int64(len(headers)))
	for _, h := range headers {
		size += fieldSize([]byte(h.Key)) + fieldSize([]byte(h.Value))
	}
	w.buf = append(binary.AppendVarint(w.buf, int64(size)), 0) // no attributes
	w.buf = binary.AppendVarint(binary.AppendVarint(w.buf, delta), int64(w.count))
	w.buf = binary.AppendVarint(kbin.AppendVarintBytes(kbin.AppendVarintBytes(w.buf, key), value), int64(len(headers)))
	for _, h := range headers {
		w.buf = kbin.AppendVarintString(kbin.AppendVarintString(w.buf, h.Key), h.Value)
	}
	w.maxTimestamp = max(w.maxTimestamp, unixMilli)
	w.count++
}

// Finish returns the records added, at least one, as a batch and empties the
// Builder. A nil producer is none. The batch is valid until the next Add.
func (w *Builder) Finish(producer *Producer) Batch {
	if w.count == 0 {
		panic("a batch of no records")
	}
	if producer == nil {
		producer = &Producer{ID: -1, Epoch: -1, BaseSequence: -1}
	}
	b := Batch(w.buf)
	b.SetLeaderEpoch(-1)
	b[magicAt] = magic
	if producer.Transactional {
		b.setAttributes(transactionalBit)
	}
	b.putInt32(lastOffsetDeltaAt, w.count-1)
	b.putInt64(baseTimestampAt, w.baseTimestamp)
	b.putInt64(maxTimestampAt, w.maxTimestamp)
	b.putInt64(producerIDAt, producer.ID)
	binary.BigEndian.PutUint16(b[producerEpochAt:], uint16(producer.Epoch))
	b.putInt32(baseSequenceAt, producer.BaseSequence)
	b.putInt32(recordCountAt, w.count)
	w.count = 0
	return b.seal()
}

func varintSize(v int64) int { return (bits.Len64(uint64(v<<1^v>>63)|1) + 6) / 7 }

func fieldSize(field []byte) int { return varintSize(int64(len(field))) + len(field) }
