package codec

import (
	"bytes"
	"errors"
	"io"

	"github.com/pierrec/lz4/v4"
)

const (
	lz4Magic          = "\x04\x22\x4d\x18"
	lz4IndependentBit = 0x20
	// lz4DefaultLevel is Kafka's default, at which it uses the fast compressor.
	lz4DefaultLevel = 9
	lz4LevelMax     = 17
)

var errLz4Frame = errors.New("not an lz4 frame of independent blocks, the only kind that Java clients read")

// DecodeLz4 returns at most limit bytes, or ErrLimit.
func (w *Workspace) DecodeLz4(src []byte, limit int) ([]byte, error) {
	flags, framed := bytes.CutPrefix(src, []byte(lz4Magic))
	if !framed || len(flags) == 0 || flags[0]&lz4IndependentBit == 0 {
		return nil, errLz4Frame
	}
	if w.lz4Reader == nil {
		w.lz4Reader = lz4.NewReader(nil)
	}
	return w.decodeStream(src, limit, func() (io.Reader, error) {
		w.lz4Reader.Reset(&w.source)
		return w.lz4Reader, nil
	})
}

// AppendLz4 compresses at a level from 1 to 17; 0 is the default.
func (w *Workspace) AppendLz4(dst, src []byte, level int) []byte {
	writer := w.lz4Writer.at(level, func() (*lz4.Writer, error) {
		writer := lz4.NewWriter(nil)
		return writer, writer.Apply(lz4.BlockSizeOption(lz4.Block64Kb), lz4.ChecksumOption(false), lz4.CompressionLevelOption(lz4Level(level)))
	})
	writer.Reset(&w.encoded)
	return w.encodeStream(dst, src, writer)
}

// lz4Level spreads Kafka's 17 levels over the library's 9.
func lz4Level(level int) lz4.CompressionLevel {
	if level < 1 || level == lz4DefaultLevel {
		return lz4.Fast
	}
	return lz4.Level1 << ((min(level, lz4LevelMax) - 1) / 2)
}
