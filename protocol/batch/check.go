package batch

import (
	"errors"
	"fmt"

	"sazava/protocol/batch/internal/codec"
)

// Rules is what a topic asks of a new batch. Times are in milliseconds.
type Rules struct {
	// MaxBytes bounds the batch as sent and as stored.
	MaxBytes int32
	// MaxRecordBytes bounds each record of a compressed batch, once decompressed.
	MaxRecordBytes int32
	// RequireKeys is set for compacted topics.
	RequireKeys bool
	// Coordinator admits markers, and producers' batches that have no sequence.
	Coordinator bool

	// Now is the broker's Unix time. With LogAppendTime it replaces the records'
	// own; otherwise theirs may differ from it by BeforeMax and AfterMax.
	Now                 int64
	LogAppendTime       bool
	BeforeMax, AfterMax int64

	// Recompress asks for batches of another codec to be stored with Compression.
	Recompress  bool
	Compression Compression
}

// A batch may decompress to the greater of these.
const (
	decompressedBytesMax = 64 << 20
	decompressedFactor   = 8 // times Rules.MaxBytes
)

// Check vets buf, which must be exactly one batch, and returns it ready to be
// appended: that is buf with its header corrected in place, or a new batch if
// the rules ask for another codec or it has several frames. Only that and refusals allocate.
//
// The error wraps ErrCorrupt, ErrInvalid, ErrTooLarge or ErrTimestamp. It is a
// *RecordsError if particular records are at fault.
func Check(buf []byte, rules Rules) (Batch, error) {
	b, err := single(buf)
	if err != nil {
		return nil, err
	}
	if err := rules.checkHeader(b); err != nil {
		return nil, err
	}
	if b.Codec() == Uncompressed && !rules.recompresses(b) {
		return rules.admit(b, b[HeaderSize:], nil)
	}
	checked, fitted, err := rules.admitPooled(b)
	if fitted {
		return checked, err
	}
	oversizedTurn.Lock()
	defer oversizedTurn.Unlock()
	limit := min(max(decompressedBytesMax, decompressedFactor*int(rules.MaxBytes)), storedBytesMax)
	work := codec.Get()
	defer work.Release()
	if err := work.Reserve(limit); err != nil {
		return nil, fmt.Errorf("%w: there is no memory to decompress it: %w", ErrTooLarge, err)
	}
	records, err := b.decompress(work, limit)
	if err != nil {
		return nil, err
	}
	return rules.admit(b, records, work)
}

// admitPooled does nothing with a batch that the pooled buffers cannot hold.
func (r *Rules) admitPooled(b Batch) (checked Batch, fitted bool, err error) {
	defer takeTurn().Unlock()
	work := codec.Get()
	defer work.Release()
	records, err := b.decompress(work, codec.PooledBytes)
	if err != nil {
		return nil, !errors.Is(err, ErrTooLarge), err
	}
	checked, err = r.admit(b, records, work)
	return checked, true, err
}

// single tells a request that is wrongly made from one that was damaged, as
// only the second is worth a retry.
func single(buf []byte) (Batch, error) {
	if len(buf) > magicAt && buf[magicAt] < magic {
		return nil, invalid("it has the old format %d; only format 2 is taken", buf[magicAt])
	}
	b, rest, err := Next(buf)
	switch {
	case errors.Is(err, ErrIncomplete):
		return nil, invalid("the %d bytes sent hold no whole batch", len(buf))
	case err != nil:
		return nil, err
	case len(rest) > 0:
		return nil, invalid("a partition takes one batch a request, and %d bytes follow the first", len(rest))
	}
	return b, nil
}

func (r *Rules) checkHeader(b Batch) error {
	if b.BaseOffset() != 0 {
		return invalid("its base offset is %d, not 0", b.BaseOffset())
	}
	if err := r.checkSize(b); err != nil {
		return err
	}
	if err := b.VerifyCRC(); err != nil {
		return err
	}
	switch count, idempotent := b.RecordCount(), b.ProducerID() >= 0; {
	case count < 1:
		return invalid("it counts %d records", count)
	case b.LastOffsetDelta() != count-1:
		return invalid("it counts %d records but its last offset delta is %d", count, b.LastOffsetDelta())
	case b.IsControl() && !r.Coordinator:
		return invalid("only a coordinator writes control batches")
	case b.IsTransactional() && !idempotent:
		return invalid("it is transactional but has no producer id")
	case idempotent && b.ProducerEpoch() < 0:
		return invalid("producer %d has epoch %d", b.ProducerID(), b.ProducerEpoch())
	case idempotent && b.BaseSequence() < 0 && !r.Coordinator:
		return invalid("producer %d has sequence %d", b.ProducerID(), b.BaseSequence())
	}
	return nil
}

func (r *Rules) checkSize(b Batch) error {
	if len(b) > int(r.MaxBytes) {
		return fmt.Errorf("%w: %d bytes, and max.message.bytes is %d", ErrTooLarge, len(b), r.MaxBytes)
	}
	return nil
}

// Markers stay uncompressed, as not every client decompresses them.
func (r *Rules) recompresses(b Batch) bool {
	return r.Recompress && b.Codec() != r.Compression.Codec && !b.IsControl()
}

func (r *Rules) admit(b Batch, records []byte, work *codec.Workspace) (Batch, error) {
	severalFrames, err := b.checkFraming(work)
	if err != nil {
		return nil, err
	}
	maxTimestamp, err := r.checkRecords(b, records)
	if err != nil {
		return nil, err
	}
	// A horizon is the cleaner's to set: a client's would cut short its tombstones' life.
	attributes := b.attributes() &^ (logAppendTimeBit | deleteHorizonBit)
	if r.LogAppendTime {
		attributes, maxTimestamp = attributes|logAppendTimeBit, r.Now
	}
	if attributes != b.attributes() || maxTimestamp != b.MaxTimestamp() {
		b.setAttributes(attributes)
		b.putInt64(maxTimestampAt, maxTimestamp)
		b.seal()
	}
	switch {
	case r.recompresses(b):
		b = b.withRecords(nil, work, records, r.Compression)
	case severalFrames:
		b = b.withRecords(nil, work, records, Compression{Codec: b.Codec()})
	default:
		return b, nil
	}
	if err := r.checkSize(b); err != nil {
		return nil, fmt.Errorf("once compressed as it would be stored: %w", err)
	}
	return b, nil
}
