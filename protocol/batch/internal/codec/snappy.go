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

var (
	errSnappyRatio   = errors.New("it claims more bytes than snappy can hold in that space")
	errXerialVersion = errors.New("its snappy framing has a version below 1")
)

// DecodeSnappy takes one raw block or xerial's framing, and returns at most
// limit bytes, or ErrLimit. It refuses S2's extensions, which only Go clients can read.
func (w *Workspace) DecodeSnappy(src []byte, limit int) ([]byte, error) {
	size := 0
	err := eachSnappyBlock(src, func(block []byte) error {
		declared, err := snappy.DecodedLen(block)
		size += declared
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case size > snappyRatioMax*len(src):
		return nil, errSnappyRatio
	case size > limit:
		return nil, ErrLimit
	}
	out := w.room(size)
	err = eachSnappyBlock(src, func(block []byte) error {
		decoded, err := snappy.DecodeStrict(out[len(out):], block) // in place, as there is room
		out = out[:len(out)+len(decoded)]
		return err
	})
	return out, err
}

func eachSnappyBlock(src []byte, visit func(block []byte) error) error {
	if len(src) < len(xerialHeader) || !bytes.HasPrefix(src, []byte(xerialMagic)) {
		return visit(src)
	}
	if int32(binary.BigEndian.Uint32(src[len(xerialMagic):])) < 1 { // Java's reader refuses it
		return errXerialVersion
	}
	for rest := src[len(xerialHeader):]; len(rest) > 0; {
		if len(rest) < 4 || int(binary.BigEndian.Uint32(rest)) > len(rest)-4 {
			return xerial.ErrMalformed
		}
		end := 4 + int(binary.BigEndian.Uint32(rest))
		if err := visit(rest[4:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}

// AppendSnappy compresses in xerial's framing.
func (*Workspace) AppendSnappy(dst, src []byte) []byte {
	dst = slices.Grow(dst, len(xerialHeader)+len(src))
	return xerial.Encode(append(dst, xerialHeader...), src) // it writes no header after other bytes
}
