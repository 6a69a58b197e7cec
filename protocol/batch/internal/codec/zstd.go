package codec

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zstd"
)

const (
	zstdDefaultLevel = 3
	// zstdWindowMax is what level 22 asks for, and the most that clients' decoders grant.
	zstdWindowMax = 128 << 20
	// zstdSlack is a block and a little more. With that much room after its
	// output the decoder copies in wide strides and never moves the buffer.
	zstdSlack = 129 << 10
)

// DecodeZstd returns at most limit bytes, or ErrLimit. The limit is at least PooledBytes.
func (w *Workspace) DecodeZstd(src []byte, limit int) ([]byte, error) {
	if w.reserved != nil {
		return w.decodeReservedZstd(src, limit)
	}
	if w.zstdReader == nil {
		w.zstdReader = newZstdReader(PooledBytes)
	}
	// In one call the output is its own window, which saves copying every byte.
	out, err := w.zstdReader.DecodeAll(src, w.room(zstdSlack))
	if errors.Is(err, zstd.ErrWindowSizeExceeded) && limit <= PooledBytes {
		out, err = w.zstdReader.DecodeAll(narrowed(src, PooledBytes), w.room(zstdSlack))
	}
	switch {
	case !isTooLarge(err):
		return out, err
	case limit <= PooledBytes:
		return nil, ErrLimit
	}
	return w.decodeLargeZstd(src, limit)
}

func newZstdReader(limit int) *zstd.Decoder {
	reader, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxMemory(uint64(limit)))
	must(err)
	return reader
}

func isTooLarge(err error) bool {
	return errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded)
}

// narrowed returns src with its first frame's window cut down to limit, beyond
// which output within the limit cannot reach. The decoder refuses a wider one.
func narrowed(src []byte, limit int) []byte {
	const windowAt, windowLogMin, mantissaBits = 5, 10, 3
	var header zstd.Header
	if header.Decode(src) != nil || header.WindowSize <= uint64(limit) || header.WindowSize > zstdWindowMax {
		return src
	}
	src = bytes.Clone(src)
	src[windowAt] = byte(bits.Len(uint(limit))-1-windowLogMin) << mantissaBits
	return src
}

func (w *Workspace) decodeReservedZstd(src []byte, limit int) ([]byte, error) {
	var header zstd.Header
	if header.Decode(src) == nil && header.WindowSize > zstdWindowMax {
		return nil, zstd.ErrWindowSizeExceeded
	}
	reader := newZstdReader(limit)
	defer reader.Close()
	out, err := reader.DecodeAll(narrowed(src, limit), w.reserved[:0])
	if isTooLarge(err) {
		return nil, ErrLimit
	}
	return out, err
}

func (w *Workspace) decodeLargeZstd(src []byte, limit int) ([]byte, error) {
	var header zstd.Header
	if header.Decode(src) == nil && header.FrameContentSize > uint64(limit) {
		return nil, ErrLimit
	}
	// A frame of a single segment is its own window.
	windowMax := max(zstdWindowMax, header.FrameContentSize)
	reader, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowMax))
	must(err)
	defer reader.Close()
	return w.decodeStream(src, limit, func() (io.Reader, error) { return reader, reader.Reset(&w.source) })
}

// AppendZstd compresses at the nearest that the library has to one of zstd's
// levels; 0 is the default.
func (w *Workspace) AppendZstd(dst, src []byte, level int) []byte {
	encoder := w.zstdWriter.at(level, func() (*zstd.Encoder, error) {
		return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(cmp.Or(level, zstdDefaultLevel))),
			zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
	})
	return encoder.EncodeAll(src, dst)
}
