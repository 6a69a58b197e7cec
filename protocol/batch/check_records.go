package batch

import (
	"errors"
	"fmt"
	"math"
)

// checkRecords walks b's decompressed records and returns their greatest timestamp.
func (r *Rules) checkRecords(b Batch, data []byte) (maxTimestamp int64, err error) {
	sizeMax := math.MaxInt
	if b.Codec() != Uncompressed {
		sizeMax = int(r.MaxRecordBytes)
	}
	earliest, latest := r.timeRange()
	stamped := r.LogAppendTime && b.IsLogAppendTime()
	baseTimestamp := b.int64(baseTimestampAt)
	maxTimestamp = noTimestamp

	var refused refusals
	c := cursor{data: data}
	for i := range b.RecordCount() {
		if !c.next() {
			return 0, invalid("record %d of %d is malformed or missing", i, b.RecordCount())
		}
		timestamp := baseTimestamp + c.timestampDelta
		maxTimestamp = max(maxTimestamp, timestamp)
		switch {
		case c.end-c.start > sizeMax:
			return 0, invalid("record %d has %d bytes, and max.decompressed.message.bytes is %d", i, c.end-c.start, sizeMax)
		case c.keySize < 0 && r.RequireKeys:
			refused.add(i, ErrInvalid, "a compacted topic takes no record without a key")
		case stamped:
			refused.add(i, ErrTimestamp, "only the broker marks a time as LogAppendTime")
		case (timestamp < earliest || timestamp > latest) && timestamp != noTimestamp:
			refused.add(i, ErrTimestamp, "its time %d is outside the topic's range, %d to %d", timestamp, earliest, latest)
		case c.offsetDelta != int64(i):
			refused.add(i, ErrInvalid, "its offset delta is %d", c.offsetDelta)
		}
		if len(refused.Records) == recordErrorsMax {
			return 0, refused.err()
		}
	}
	if err := c.finish(); err != nil {
		return 0, err
	}
	return maxTimestamp, refused.err()
}

// timeRange returns the times that a record may have. A bound of the greatest
// integer means none.
func (r *Rules) timeRange() (earliest, latest int64) {
	earliest, latest = math.MinInt64, math.MaxInt64
	if r.LogAppendTime {
		return earliest, latest
	}
	if r.BeforeMax != math.MaxInt64 {
		earliest = r.Now - r.BeforeMax
	}
	if r.AfterMax < math.MaxInt64-r.Now {
		latest = r.Now + r.AfterMax
	}
	return earliest, latest
}

type refusals RecordsError

func (f *refusals) add(index int32, kind error, format string, args ...any) {
	if !errors.Is(f.Kind, ErrTimestamp) {
		f.Kind = kind
	}
	f.Records = append(f.Records, RecordError{index, fmt.Sprintf(format, args...)})
}

func (f *refusals) err() error {
	if f.Kind == nil {
		return nil
	}
	return new(RecordsError(*f))
}
