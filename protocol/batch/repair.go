package batch

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// ChecksumFrom is where the bytes that a batch's checksum covers begin. The
// fields before it can be damaged, and put right, while the records stay sound.
const ChecksumFrom = attributesAt

// markerSize is the length of the batch of a Marker.
const markerSize = HeaderSize + 17

// Empty returns a batch that takes up offsets and has no record, as compaction leaves one.
func Empty(baseOffset int64, lastOffsetDelta, leaderEpoch int32) Batch {
	b := make(Batch, HeaderSize)
	b.SetBaseOffset(baseOffset)
	b.SetLeaderEpoch(leaderEpoch)
	b[magicAt] = magic
	b.putInt32(lastOffsetDeltaAt, lastOffsetDelta)
	for i := baseTimestampAt; i < recordCountAt; i++ { // the times and the producer's fields are all -1
		b[i] = 0xff
	}
	return b.seal()
}

// CRC is the checksum that the header holds.
func (b Batch) CRC() uint32 { return uint32(b.int32(crcAt)) }

// SetFrame makes the header say that the batch has that size, and is of the current format.
func (b Batch) SetFrame(size int) {
	b.putInt32(lengthAt, int32(size-leaderEpochAt))
	b[magicAt] = magic
}

// SetCount makes the header say that the batch has that many records, at as many offsets.
func (b Batch) SetCount(count int32) {
	b.putInt32(lastOffsetDeltaAt, count-1)
	b.putInt32(recordCountAt, count)
}

// Plausible reports whether the header could be a batch's. Unlike CheckHeader it never allocates.
func (b Batch) Plausible() bool {
	return b[magicAt] == magic && b.Size() >= HeaderSize && b.LastOffsetDelta() >= 0 &&
		b.RecordCount() >= 0 && b.RecordCount()-1 <= b.LastOffsetDelta()
}

// OneBitOff reports whether one flipped bit explains why the checksum of a batch of that size came out as computed.
func (b Batch) OneBitOff(size int, computed uint32) bool {
	difference := b.CRC() ^ computed
	if difference&(difference-1) == 0 {
		return true
	}
	// A CRC is linear: the difference depends only on how far from the end the bit is.
	effect := uint32(1)
	for range 8 * (size - ChecksumFrom) {
		if effect = effect>>1 ^ crc32.Castagnoli&-(effect&1); effect == difference {
			return true
		}
	}
	return false
}

// RecoverMarker returns the marker that damaged was, if only one of its bytes has changed.
// A marker is so short that its checksum singles that byte out.
func RecoverMarker(damaged []byte) (Batch, bool) {
	if len(damaged) != markerSize {
		return nil, false
	}
	b := Batch(slices.Clone(damaged))
	b.SetFrame(markerSize)
	for at := crcAt; at < markerSize; at++ {
		for range 256 { // which leaves the byte as it was
			if b[at]++; binary.BigEndian.Uint32(b[crcAt:]) == b.checksum() {
				_, err := b.Marker()
				return b, err == nil
			}
		}
	}
	return nil, false
}
