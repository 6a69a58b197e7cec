package codec

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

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
	if w.zstdReader == nil {
		var err error
		w.zstdReader, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxMemory(PooledBytes))
		must(err)
	}
	// In one call the output is its own window, which saves copying every byte.
	out, err := w.zstdReader.DecodeAll(src, w.room(zstdSlack))
	if len(out)+zstdSlack > w.decoded.Cap() { // also after a failure, so that a bomb grows it only once
		w.decoded = *bytes.NewBuffer(slices.Grow(out, zstdSlack))
	}
	switch large := errors.Is(err, zstd.ErrDecoderSizeExceeded); {
	case large && limit <= PooledBytes:
		return nil, ErrLimit
	case large || errors.Is(err, zstd.ErrWindowSizeExceeded):
		return w.decodeLargeZstd(src, limit)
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
