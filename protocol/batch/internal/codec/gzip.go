package codec

import (
	"cmp"
	"io"

	"github.com/klauspost/compress/gzip"
)

// DecodeGzip returns at most limit bytes, or ErrLimit.
func (w *Workspace) DecodeGzip(src []byte, limit int) ([]byte, error) {
	if w.gzipReader == nil {
		w.gzipReader = new(gzip.Reader)
	}
	return w.decodeStream(src, limit, func() (io.Reader, error) {
		return w.gzipReader, w.gzipReader.Reset(&w.source)
	})
}

// AppendGzip compresses at a level from 1 to 9; 0 and -1 are the default.
func (w *Workspace) AppendGzip(dst, src []byte, level int) []byte {
	writer := w.gzipWriter.at(level, func() (*gzip.Writer, error) {
		return gzip.NewWriterLevel(nil, cmp.Or(level, gzip.DefaultCompression))
	})
	writer.Reset(&w.encoded)
	return w.encodeStream(dst, src, writer)
}
