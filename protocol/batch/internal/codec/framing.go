package codec

import (
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/zstd"
)

// The libraries read more than Kafka's clients do. This file holds what is asked
// of a new batch beyond decoding. It is never asked of a batch that is stored.

var (
	errCutShort     = errors.New("its last frame is cut short")
	errLz4Header    = errors.New("its lz4 header has a version or a flag that Java clients refuse")
	errLz4Block     = errors.New("an lz4 block is empty, too large, or does not end in literals as the format requires")
	errLz4Continues = errors.New("bytes follow its lz4 frame, and Java clients read only one frame")
)

// The flags of an lz4 frame, and the bounds of its blocks.
const (
	lz4FixedBits, lz4Fixed = 0xe3, 0x60
	lz4BlockSumBit         = 0x10
	lz4SizeBit             = 0x08
	lz4ContentSumBit       = 0x04
	lz4BlockSizeBits       = 0x70
	lz4StoredBit           = 1 << 31
	lz4MatchMin            = 4
	// A block ends in lz4LastLiterals, and no match starts within lz4MatchMargin of its greatest size.
	lz4LastLiterals, lz4MatchMargin = 5, 12
)

// CheckLz4 refuses all but exactly one frame that Java's reader takes.
func CheckLz4(src []byte) error {
	const flagsAt, headerBytes = 4, 7
	if len(src) < headerBytes {
		return errCutShort
	}
	flags, sizes := src[flagsAt], src[flagsAt+1]
	if flags&lz4FixedBits != lz4Fixed || sizes&^lz4BlockSizeBits != 0 {
		return errLz4Header
	}
	blockMax := 1 << (8 + 2*(sizes>>4))
	for at := headerBytes + bytesIf(flags&lz4SizeBit != 0, 8); at+4 <= len(src); {
		word := binary.LittleEndian.Uint32(src[at:])
		size := int(word &^ lz4StoredBit)
		switch at += 4; {
		case word == 0:
			return checkEnd(at+bytesIf(flags&lz4ContentSumBit != 0, 4), len(src))
		case size > len(src)-at:
			return errCutShort
		case size == 0, size > blockMax, word&lz4StoredBit == 0 && !isWholeLz4Block(src[at:at+size], blockMax):
			return errLz4Block
		}
		at += size + bytesIf(flags&lz4BlockSumBit != 0, 4)
	}
	return errCutShort
}

func checkEnd(end, size int) error {
	switch {
	case end < size:
		return errLz4Continues
	case end > size:
		return errCutShort
	}
	return nil
}

// isWholeLz4Block steps over the sequences of a compressed block, to check how it ends.
func isWholeLz4Block(block []byte, blockMax int) bool {
	const offsetBytes, lengthContinues = 2, 15
	for at, decoded := 0, 0; at < len(block); {
		literals, match := int(block[at]>>4), int(block[at]&lengthContinues)
		if at++; literals == lengthContinues {
			literals, at = extendLz4Length(block, literals, at)
		}
		if at += literals; at == len(block) {
			return decoded+literals <= blockMax && (literals >= lz4LastLiterals || decoded == 0 && literals > 0)
		}
		if decoded += literals; decoded > blockMax-lz4MatchMargin {
			return false
		}
		if at += offsetBytes; match == lengthContinues {
			match, at = extendLz4Length(block, match, at)
		}
		decoded += match + lz4MatchMin
	}
	return false
}

func extendLz4Length(block []byte, length, at int) (extended, next int) {
	for ; at < len(block); at++ {
		if length += int(block[at]); block[at] != 0xff {
			break
		}
	}
	return length, at + 1
}

// CountZstdFrames refuses bytes that belong to no frame.
func CountZstdFrames(src []byte) (frames int, err error) {
	for at := 0; at < len(src); frames++ {
		var header zstd.Header
		if err := header.Decode(src[at:]); err != nil {
			return 0, errCutShort
		}
		if at += header.HeaderSize; header.Skippable {
			at += int(header.SkippableSize)
		} else {
			at = skipZstdBlocks(src, at) + bytesIf(header.HasCheckSum, 4)
		}
		if at > len(src) {
			return 0, errCutShort
		}
	}
	return frames, nil
}

// skipZstdBlocks returns where a frame's blocks end, which is beyond src if they are cut short.
func skipZstdBlocks(src []byte, at int) int {
	const headerBytes, lastBit, typeBits, runType = 3, 1, 6, 2
	for at+headerBytes <= len(src) {
		header := int(src[at]) | int(src[at+1])<<8 | int(src[at+2])<<16
		size := header >> 3
		if header&typeBits == runType {
			size = 1
		}
		if at += headerBytes + size; header&lastBit != 0 {
			return at
		}
	}
	return len(src) + 1
}

func bytesIf(present bool, size int) int {
	if present {
		return size
	}
	return 0
}
