package batch

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// HeaderSize is the number of bytes before a batch's records.
const HeaderSize = 61

// Positions of the header's fields.
const (
	baseOffsetAt      = 0
	lengthAt          = 8
	leaderEpochAt     = 12 // the length counts from here
	magicAt           = 16
	crcAt             = 17
	attributesAt      = 21 // the checksum counts from here
	lastOffsetDeltaAt = 23
	baseTimestampAt   = 27
	maxTimestampAt    = 35
	producerIDAt      = 43
	producerEpochAt   = 51
	baseSequenceAt    = 53
	recordCountAt     = 57
)

// Bits of the attributes.
const (
	codecBits        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
	deleteHorizonBit = 0x40
)

const (
	magic       = 2
	noTimestamp = -1
)

// A Batch is one record batch. The methods that return a field of the header,
// and CheckHeader, need only its first HeaderSize bytes.
type Batch []byte

// Next splits the first batch off buf. It looks at the header only: see
// VerifyCRC. If buf ends before the batch, the error is ErrIncomplete itself.
func Next(buf []byte) (b Batch, rest []byte, err error) {
	if len(buf) < HeaderSize {
		return nil, buf, ErrIncomplete
	}
	b = buf
	if err := b.CheckHeader(); err != nil {
		return nil, buf, err
	}
	size := b.Size()
	if size > len(buf) {
		return nil, buf, ErrIncomplete
	}
	return b[:size:size], buf[size:], nil
}

// CheckHeader returns ErrCorrupt unless the format and the size are possible.
func (b Batch) CheckHeader() error {
	if b[magicAt] != magic {
		return fmt.Errorf("%w: format %d", ErrCorrupt, b[magicAt])
	}
	if b.Size() < HeaderSize {
		return fmt.Errorf("%w: a size of %d bytes", ErrCorrupt, b.Size())
	}
	return nil
}

// VerifyCRC returns ErrCorrupt unless the checksum matches.
func (b Batch) VerifyCRC() error {
	if stored, computed := uint32(b.int32(crcAt)), b.checksum(); stored != computed {
		return fmt.Errorf("%w: its checksum is %08x, that of its bytes %08x", ErrCorrupt, stored, computed)
	}
	return nil
}

// Size is the length of the whole batch according to its header.
func (b Batch) Size() int { return leaderEpochAt + int(b.int32(lengthAt)) }

// BaseOffset is the first offset of the batch, even if compaction removed its record.
func (b Batch) BaseOffset() int64 { return b.int64(baseOffsetAt) }

// LastOffset is the last offset of the batch, even if compaction removed its record.
func (b Batch) LastOffset() int64 { return b.BaseOffset() + int64(b.LastOffsetDelta()) }

// LastOffsetDelta is LastOffset less BaseOffset.
func (b Batch) LastOffsetDelta() int32 { return b.int32(lastOffsetDeltaAt) }

// LeaderEpoch is the epoch of the leader that appended the batch.
func (b Batch) LeaderEpoch() int32 { return b.int32(leaderEpochAt) }

// MaxTimestamp is the greatest time of the records in Unix milliseconds, or -1.
func (b Batch) MaxTimestamp() int64 { return b.int64(maxTimestampAt) }

// ProducerID is negative unless the producer is idempotent.
func (b Batch) ProducerID() int64 { return b.int64(producerIDAt) }

// ProducerEpoch is the epoch in which the producer sent the batch.
func (b Batch) ProducerEpoch() int16 { return int16(binary.BigEndian.Uint16(b[producerEpochAt:])) }

// BaseSequence is the producer's number for the first record, or -1.
func (b Batch) BaseSequence() int32 { return b.int32(baseSequenceAt) }

// RecordCount is the number of records, which compaction may bring to 0.
func (b Batch) RecordCount() int32 { return b.int32(recordCountAt) }

// Codec is the compression of the records.
func (b Batch) Codec() Codec { return Codec(b.attributes() & codecBits) }

// IsLogAppendTime reports whether MaxTimestamp is the broker's and stands for every record.
func (b Batch) IsLogAppendTime() bool { return b.attributes()&logAppendTimeBit != 0 }

// IsTransactional reports whether the batch belongs to a transaction, as markers do too.
func (b Batch) IsTransactional() bool { return b.attributes()&transactionalBit != 0 }

// IsControl reports whether the batch holds a marker instead of data.
func (b Batch) IsControl() bool { return b.attributes()&controlBit != 0 }

// DeleteHorizon is the time after which compaction may remove the batch's
// tombstones or marker, if it has set one (KIP-534).
func (b Batch) DeleteHorizon() (unixMilli int64, ok bool) {
	return b.int64(baseTimestampAt), b.attributes()&deleteHorizonBit != 0
}

// SetBaseOffset moves all of the batch's records.
func (b Batch) SetBaseOffset(offset int64) { b.putInt64(baseOffsetAt, offset) }

// SetLeaderEpoch names the epoch in which the batch is appended.
func (b Batch) SetLeaderEpoch(epoch int32) { b.putInt32(leaderEpochAt, epoch) }

func (b Batch) attributes() uint16        { return binary.BigEndian.Uint16(b[attributesAt:]) }
func (b Batch) setAttributes(bits uint16) { binary.BigEndian.PutUint16(b[attributesAt:], bits) }
func (b Batch) int32(at int) int32        { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) int64(at int) int64        { return int64(binary.BigEndian.Uint64(b[at:])) }
func (b Batch) putInt32(at int, v int32)  { binary.BigEndian.PutUint32(b[at:], uint32(v)) }
func (b Batch) putInt64(at int, v int64)  { binary.BigEndian.PutUint64(b[at:], uint64(v)) }

func (b Batch) checksum() uint32 {
	return crc32.Checksum(b[attributesAt:], crc32.MakeTable(crc32.Castagnoli))
}

// seal makes the length and the checksum agree with the bytes.
func (b Batch) seal() Batch {
	b.putInt32(lengthAt, int32(len(b)-leaderEpochAt))
	b.putInt32(crcAt, int32(b.checksum()))
	return b
}
