package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/snappy/xerial"
)

const (
	xerialMagic = "\x82SNAPPY\x00"
	// xerialHeader ends in a version and the oldest version that can read it.
	xerialHeader = xerialMagic + "\x00\x00\x00\x01\x00\x00\x00\x01"
	// snappyRatioMax holds because the densest element copies 64 bytes in 3.
	snappyRatioMax = 22
)

var errSnappyRatio = errors.New("it claims more bytes than snappy can hold in that space")

// DecodeSnappy takes one raw block or xerial's framing, and returns at most
// limit bytes, or ErrLimit.
func (w *Workspace) DecodeSnappy(src []byte, limit int) ([]byte, error) {
	size, err := snappySize(src)
	switch {
	case err != nil:
		return nil, err
	case size > snappyRatioMax*len(src):
		return nil, errSnappyRatio
	case size > limit:
		return nil, ErrLimit
	}
	return xerial.DecodeCapped(w.room(max(size, 1)), src)
}

// snappySize adds up the sizes that the blocks declare.
func snappySize(src []byte) (total int, err error) {
	if len(src) < len(xerialHeader) || !bytes.HasPrefix(src, []byte(xerialMagic)) {
		return snappy.DecodedLen(src)
	}
	for rest := src[len(xerialHeader):]; len(rest) > 0; {
		if len(rest) < 4 || int(binary.BigEndian.Uint32(rest)) > len(rest)-4 {
			return 0, xerial.ErrMalformed
		}
		end := 4 + int(binary.BigEndian.Uint32(rest))
		size, err := snappy.DecodedLen(rest[4:end])
		if err != nil {
			return 0, err
		}
		total, rest = total+size, rest[end:]
	}
	return total, nil
}

// AppendSnappy compresses in xerial's framing.
func (*Workspace) AppendSnappy(dst, src []byte) []byte {
	dst = slices.Grow(dst, len(xerialHeader)+len(src))
	return xerial.Encode(append(dst, xerialHeader...), src) // it writes no header after other bytes
}
