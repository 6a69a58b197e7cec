package batch

import (
	"encoding/binary"

	"sazava/protocol/batch/internal/codec"
)

// A Filter rewrites batches for compaction. It reuses its memory, so a result
// is valid until the next call. Its zero value is ready.
type Filter struct {
	kept, rebased, out []byte
}

// Apply returns b with only the records that keep accepts, at their offsets and
// in b's codec at the given level. If a tombstone or a marker remains and b has
// no delete horizon, it gets horizon.
//
// The batch still spans the same offsets, even with no record left. If nothing
// changes, the result is b itself.
func (f *Filter) Apply(b Batch, keep func(Record) bool, horizon int64, level int32) (Batch, error) {
	work := codec.Get()
	defer work.Release()
	count, maxTimestamp, expires := int32(0), int64(noTimestamp), false
	f.kept = f.kept[:0]
	err := b.walk(work, func(c *cursor) bool {
		if r := b.record(c); keep(r) {
			f.kept = append(binary.AppendVarint(f.kept, int64(c.end-c.start)), c.data[c.start:c.end]...)
			count, maxTimestamp = count+1, max(maxTimestamp, r.Timestamp)
			expires = expires || r.Value == nil || b.IsControl()
		}
		return true
	})
	if err != nil {
		return nil, err
	}
	_, stamped := b.DeleteHorizon()
	stamp := expires && !stamped
	if count == b.RecordCount() && !stamp {
		return b, nil
	}

	header := [HeaderSize]byte(b)
	h, records, to := Batch(header[:]), f.kept, Compression{b.Codec(), level}
	h.putInt32(recordCountAt, count)
	if count == 0 { // the time stays, as that of the producer's last write
		h.setAttributes(h.attributes() &^ deleteHorizonBit)
		h.putInt64(baseTimestampAt, noTimestamp)
		to.Codec = Uncompressed
	} else {
		h.putInt64(maxTimestampAt, maxTimestamp)
	}
	if stamp { // the horizon takes the place of the time that the records count from
		records = f.rebase(b.int64(baseTimestampAt) - horizon)
		h.setAttributes(h.attributes() | deleteHorizonBit)
		h.putInt64(baseTimestampAt, horizon)
	}
	f.out = h.withRecords(f.out, work, records, to)
	return f.out, nil
}

// rebase returns the kept records with shift added to their timestamp deltas.
func (f *Filter) rebase(shift int64) []byte {
	f.rebased = f.rebased[:0]
	for c := (cursor{data: f.kept}); c.next(); {
		delta, rest := c.timestampDelta+shift, c.data[c.offsetDeltaAt:c.end]
		f.rebased = binary.AppendVarint(f.rebased, int64(1+varintSize(delta)+len(rest)))
		f.rebased = append(binary.AppendVarint(append(f.rebased, c.data[c.start]), delta), rest...)
	}
	return f.rebased
}
