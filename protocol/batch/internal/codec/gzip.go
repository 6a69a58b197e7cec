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
	out, err := w.decodeGzip(src, limit, false)
	w.severalMembers = err == nil && w.source.Len() > 0
	if w.severalMembers {
		return w.decodeGzip(src, limit, true)
	}
	return out, err
}

// HadSeveralMembers reports whether the gzip stream that was decoded last went on after its first member.
func (w *Workspace) HadSeveralMembers() bool { return w.severalMembers }

func (w *Workspace) decodeGzip(src []byte, limit int, allMembers bool) ([]byte, error) {
	return w.decodeStream(src, limit, func() (io.Reader, error) {
		err := w.gzipReader.Reset(&w.source)
		w.gzipReader.Multistream(allMembers)
		return w.gzipReader, err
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
