// Package codec compresses and decompresses records in the framings that all of
// Kafka's clients read.
//
// # Invariants
//
//   - Decoding holds about PooledBytes of output at most until the whole is
//     known to be within the caller's limit, unless the caller has reserved more.
//   - Decoded bytes are valid until the Workspace decodes again or is released.
//   - Nothing starts a goroutine, and an idle process's Workspaces are collected.
package codec

import (
	"bytes"
	"errors"
	"io"
	"runtime"
	"sync"
	"syscall"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// PooledBytes is the size up to which decoding reuses its buffer.
const PooledBytes = 8 << 20

// ErrLimit means that the decoded bytes would exceed the limit.
var ErrLimit = errors.New("decoded size over the limit")

// A Workspace keeps buffers and coders, made at first use, for one goroutine at a time.
type Workspace struct {
	source  bytes.Reader
	limited io.LimitedReader
	// pooled takes up to PooledBytes of output. It is mapped at first use.
	pooled  []byte
	encoded appender
	// reserved, unless nil, takes the output in place of pooled.
	reserved []byte

	gzipReader *gzip.Reader
	lz4Reader  *lz4.Reader
	zstdReader *zstd.Decoder
	// severalMembers describes the last gzip stream.
	severalMembers bool

	gzipWriter leveled[gzip.Writer]
	lz4Writer  leveled[lz4.Writer]
	zstdWriter leveled[zstd.Encoder]
}

var pool = sync.Pool{New: func() any { return new(Workspace) }}

// Get returns a Workspace, to be released after use.
func Get() *Workspace {
	work, _ := pool.Get().(*Workspace)
	return work
}

// Reserve sets memory aside for decoding up to limit bytes, until Release.
func (w *Workspace) Reserve(limit int) (err error) {
	w.reserved, err = mapRoom(limit)
	return err
}

// mapRoom returns memory outside the heap, where only what is written counts.
func mapRoom(limit int) ([]byte, error) {
	return syscall.Mmap(-1, 0, limit+2*zstdSlack, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
}

func unmap(mapped []byte) { _ = syscall.Munmap(mapped) } // fails only for what was never mapped

// Release returns w to the pool.
func (w *Workspace) Release() {
	if w.reserved != nil {
		unmap(w.reserved)
		w.reserved = nil
	}
	w.source.Reset(nil)
	w.limited.R, w.encoded = nil, nil
	pool.Put(w)
}

// room returns an empty slice that holds size bytes.
func (w *Workspace) room(size int) []byte {
	if w.reserved != nil {
		return w.reserved[:0]
	} else if size > PooledBytes {
		return make([]byte, 0, size)
	}
	if w.pooled == nil {
		var err error
		if w.pooled, err = mapRoom(PooledBytes); err != nil {
			return make([]byte, 0, size)
		}
		runtime.AddCleanup(w, unmap, w.pooled)
	}
	return w.pooled[:0]
}

// decodeStream decodes src with the reader that open puts on w.source. Output
// that may be large is first only counted, so that a bomb costs no memory.
func (w *Workspace) decodeStream(src []byte, limit int, open func() (io.Reader, error)) ([]byte, error) {
	w.source.Reset(src)
	reader, err := open()
	if err != nil {
		return nil, err
	}
	held := limit
	if w.reserved == nil {
		held = min(limit, PooledBytes)
	}
	decoded := bytes.NewBuffer(w.room(held))
	w.limited = io.LimitedReader{R: reader, N: int64(held) + 1}
	if _, err := decoded.ReadFrom(&w.limited); err != nil {
		return nil, err
	}
	if w.limited.N > 0 {
		return decoded.Bytes(), nil
	}

	w.limited.N = int64(limit + 1 - decoded.Len())
	more, err := io.Copy(io.Discard, &w.limited)
	if err != nil {
		return nil, err
	}
	if w.limited.N == 0 {
		return nil, ErrLimit
	}
	w.source.Reset(src)
	if reader, err = open(); err != nil {
		return nil, err
	}
	out := make([]byte, decoded.Len()+int(more))
	if _, err = io.ReadFull(reader, out); err == nil {
		_, err = io.Copy(io.Discard, reader) // leaves w.source after the stream's trailer
	}
	return out, err
}

// encodeStream appends src to dst through a writer that was put on w.encoded.
func (w *Workspace) encodeStream(dst, src []byte, writer io.WriteCloser) []byte {
	w.encoded = dst
	_, err := writer.Write(src)
	must(errors.Join(err, writer.Close()))
	return w.encoded
}

type appender []byte

func (a *appender) Write(p []byte) (int, error) {
	*a = append(*a, p...)
	return len(p), nil
}

// leveled keeps the encoder of the level that was last asked for.
type leveled[T any] struct {
	encoder *T
	level   int
}

func (l *leveled[T]) at(level int, build func() (*T, error)) *T {
	if l.encoder == nil || l.level != level {
		encoder, err := build()
		must(err)
		l.encoder, l.level = encoder, level
	}
	return l.encoder
}

// must is for errors that only a wrong option of ours can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
