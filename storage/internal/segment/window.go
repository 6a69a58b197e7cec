package segment

import (
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sync"
	"syscall"

	"sazava/protocol/batch"
)

// badPagesMax is how many unreadable pages count as damage. More mean that the disk has failed.
const badPagesMax = 64

var (
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
	scanBuffers = sync.Pool{New: func() any { return new([scanBytes]byte) }}
)

// A patientReader reads a bad sector as zeros, since one need not be a bad disk.
type patientReader struct {
	file     io.ReaderAt
	badPages *int
}

func (r patientReader) ReadAt(p []byte, position int64) (int, error) {
	n, err := r.file.ReadAt(p, position)
	if !errors.Is(err, syscall.EIO) {
		return n, err
	}
	for n = 0; n < len(p); {
		at := position + int64(n)
		page := p[n:min(len(p), n+int(pageBytes-at%pageBytes))]
		if _, err := r.file.ReadAt(page, at); err != nil {
			if *r.badPages++; !errors.Is(err, syscall.EIO) || *r.badPages > badPagesMax {
				return n, err
			}
			clear(page)
		}
		n += len(page)
	}
	return n, nil
}

// A header is a copy of the start of a batch.
type header [batch.HeaderSize]byte

func (h *header) batch() batch.Batch { return h[:] }
func (h *header) base() int64        { return h.batch().BaseOffset() }
func (h *header) span() int64        { return int64(h.batch().LastOffsetDelta()) + 1 }
func (h *header) size() int64        { return int64(h.batch().Size()) }
func (h *header) epoch() int32       { return h.batch().LeaderEpoch() }

// A window reads bytes that cannot be trusted, in bounded memory whatever their
// lengths claim. After an error it gives zeros, and err says why.
type window struct {
	file io.ReaderAt
	size int64
	// wanted is where reading ahead stops being useful.
	wanted int64
	buffer *[scanBytes]byte
	at     int64
	held   int64
	err    error
}

func newWindow(file io.ReaderAt, size, wanted int64) window {
	buffer, _ := scanBuffers.Get().(*[scanBytes]byte)
	return window{file: file, size: size, wanted: wanted, buffer: buffer}
}

func (w *window) release() { scanBuffers.Put(w.buffer) }

// bytes returns count bytes, at most scanBytes, which are valid until the next call.
func (w *window) bytes(position, count int64) []byte {
	if position < w.at || position+count > w.at+w.held {
		w.at, w.held = position, min(max(count, w.wanted-position), scanBytes, w.size-position)
		if w.err == nil {
			_, w.err = w.file.ReadAt(w.buffer[:w.held], position)
		}
		if w.err != nil {
			clear(w.buffer[:w.held])
		}
	}
	return w.buffer[position-w.at:][:count]
}

// header reports whether what is at position could be the start of a batch that ends within the file.
func (w *window) header(position int64) (h header, plausible bool) {
	if w.size-position < batch.HeaderSize {
		return h, false
	}
	copy(h[:], w.bytes(position, batch.HeaderSize))
	return h, h.batch().Plausible() && h.size() <= w.size-position
}

// checksum returns that of the bytes from position up to end, taken as one batch.
func (w *window) checksum(position, end int64) uint32 {
	return w.extend(0, position+batch.ChecksumFrom, end)
}

// checksumAs returns that of the batch at position if its header were h.
func (w *window) checksumAs(h header, position int64) uint32 {
	return w.extend(crc32.Checksum(h[batch.ChecksumFrom:], castagnoli), position+batch.HeaderSize, position+h.size())
}

func (w *window) extend(sum uint32, position, end int64) uint32 {
	for ; position < end && w.err == nil; position += scanBytes {
		sum = crc32.Update(sum, castagnoli, w.bytes(position, min(end-position, scanBytes)))
	}
	return sum
}

// sound returns the header at position, and whether a whole batch with a good checksum is there.
func (w *window) sound(position int64) (header, bool) {
	h, ok := w.header(position)
	return h, ok && w.checksum(position, position+h.size()) == h.batch().CRC()
}

// hasZeros reports whether the bytes hold a run of that many zeros.
func (w *window) hasZeros(position, end int64, count int) bool {
	for run := 0; position < end; position += scanBytes {
		if slices.ContainsFunc(w.bytes(position, min(end-position, scanBytes)), func(b byte) bool {
			if run++; b != 0 {
				run = 0
			}
			return run >= count
		}) {
			return true
		}
	}
	return false
}
