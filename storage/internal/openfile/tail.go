package openfile

import (
	"math"
	"math/bits"
	"sync"
	"sync/atomic"
)

const (
	// A tail's buffer has 4 KiB times a power of two, up to 256 KiB.
	tailShiftMin, tailShiftMax = 12, 18
	// keptBytesMax is the largest append that is copied. The system call of a larger one costs less than the copy.
	keptBytesMax = 64 << 10
	// appendsPerTail is how many appends of its first one's size a new buffer holds.
	appendsPerTail = 8
)

// tailMemory bounds the buffers of all tails.
type tailMemory struct {
	free  atomic.Int64
	pools [tailShiftMax + 1]sync.Pool
}

// take returns an empty buffer of at least size bytes, or nil.
func (m *tailMemory) take(size int) *[]byte {
	shift := max(bits.Len(uint(size-1)), tailShiftMin)
	if shift > tailShiftMax {
		return nil
	}
	if m.free.Add(-1<<shift) < 0 {
		m.free.Add(1 << shift)
		return nil
	}
	if buffer, ok := m.pools[shift].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 0, 1<<shift))
}

func (m *tailMemory) give(buffer *[]byte) {
	*buffer = (*buffer)[:0]
	m.free.Add(int64(cap(*buffer)))
	m.pools[bits.Len(uint(cap(*buffer)-1))].Put(buffer)
}

// A tail is a copy of a file's last bytes. It serves the readers there, and joins small appends into one write.
type tail struct {
	// mu is taken before the File's, and is held while the bytes are written.
	mu     sync.Mutex
	buffer *[]byte
	// start is the position of the buffer's first byte, and written how many of its bytes the file has.
	start   int64
	written int
	// used is set by an append, and cleared by Tend.
	used bool
	// held says whether there is a buffer, without the lock.
	held atomic.Bool
}

func (t *tail) bytes() []byte {
	if t.buffer == nil {
		return nil
	}
	return *t.buffer
}

// Append adds p at position, which is the file's end. If mayWait, the write may be left for later.
// After an error, Truncate to position.
func (f *File) Append(p []byte, position int64, mayWait bool) error {
	t := &f.tail
	t.mu.Lock()
	defer t.mu.Unlock()
	if !f.extendsTail(len(p), position, mayWait) {
		if err := f.flushLocked(); err != nil {
			return err
		}
		if !f.restartTail(len(p), position) {
			return f.writeAt(p, position)
		}
	}
	*t.buffer, t.used = append(*t.buffer, p...), true
	if mayWait {
		return nil
	}
	return f.flushLocked()
}

// extendsTail reports whether size bytes fit behind the tail. It grows a buffer that has filled up without a write.
func (f *File) extendsTail(size int, position int64, mayWait bool) bool {
	t := &f.tail
	held := t.bytes()
	if t.buffer == nil || size > keptBytesMax || position != t.start+int64(len(held)) {
		return false
	}
	if len(held)+size <= cap(held) {
		return true
	}
	if !mayWait || t.written > 0 {
		return false
	}
	larger := f.cache.tails.take(len(held) + size)
	if larger != nil {
		*larger = append(*larger, held...)
		f.cache.tails.give(t.buffer)
		t.buffer = larger
	}
	return larger != nil
}

// restartTail empties a tail that is written, and reports whether it then has room for size bytes.
func (f *File) restartTail(size int, position int64) bool {
	t := &f.tail
	if size > min(cap(t.bytes()), keptBytesMax) {
		f.dropTail()
	}
	if t.buffer == nil && size <= keptBytesMax && !f.isRetired() {
		t.buffer = f.cache.tails.take(min(size*appendsPerTail, 1<<tailShiftMax))
	}
	if t.buffer == nil {
		return false
	}
	*t.buffer, t.start, t.written = (*t.buffer)[:0], position, 0
	t.held.Store(true)
	return true
}

func (f *File) dropTail() {
	if t := &f.tail; t.buffer != nil {
		f.cache.tails.give(t.buffer)
		t.buffer, t.written = nil, 0
		t.held.Store(false)
	}
}

func (f *File) flushLocked() error {
	t := &f.tail
	waiting := t.bytes()[t.written:]
	if len(waiting) == 0 {
		return nil
	}
	if err := f.writeAt(waiting, t.start+int64(t.written)); err != nil {
		return err
	}
	t.written += len(waiting)
	return nil
}

// Flush writes the appends that wait. After an error they go on waiting.
func (f *File) Flush() error {
	if !f.HasTail() {
		return nil
	}
	f.tail.mu.Lock()
	defer f.tail.mu.Unlock()
	return f.flushLocked()
}

// HasTail reports whether Tend has anything to do. It never waits.
func (f *File) HasTail() bool { return f.tail.held.Load() }

// Tend is Flush that also frees the memory of a file that has had no append since the last call.
func (f *File) Tend() error {
	t := &f.tail
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := f.flushLocked(); err != nil {
		return err
	}
	if !t.used {
		f.dropTail()
	}
	t.used = false
	return nil
}

// forgetTail comes before the file's bytes change. It writes those of the tail that lie below size, and drops it.
func (f *File) forgetTail(size int64) error {
	t := &f.tail
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.buffer != nil && size < t.start+int64(len(*t.buffer)) {
		*t.buffer = (*t.buffer)[:max(size-t.start, 0)]
		t.written = min(t.written, len(*t.buffer))
	}
	if err := f.flushLocked(); err != nil {
		return err
	}
	f.dropTail()
	return nil
}

// ReadAt reads from an acquired file, and from memory what is there.
func (f *File) ReadAt(p []byte, position int64) (int, error) {
	copied, err := f.copyFromTail(p, position)
	if err != nil || copied == len(p) {
		return copied, err
	}
	n, err := f.file.ReadAt(p[:len(p)-copied], position)
	if err != nil {
		return n, err
	}
	return len(p), nil
}

// copyFromTail fills the end of p, and returns with how many bytes. The file has all that comes before them.
func (f *File) copyFromTail(p []byte, position int64) (int, error) {
	if !f.HasTail() {
		return 0, nil
	}
	t := &f.tail
	t.mu.Lock()
	defer t.mu.Unlock()
	switch held, end := t.bytes(), position+int64(len(p)); {
	case t.buffer == nil || end <= t.start:
		return 0, nil
	case end > t.start+int64(len(held)):
		return 0, f.flushLocked()
	default:
		from := max(position, t.start)
		return copy(p[from-position:], held[from-t.start:]), nil
	}
}

// Descriptor returns an acquired file's number, if it has one. It first writes what waits below end, or a large reply would be copied whole.
func (f *File) Descriptor(end int64) (int, bool) {
	if t := &f.tail; f.HasTail() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.buffer != nil && end > t.start+int64(t.written) && f.flushLocked() != nil {
			return 0, false
		}
	}
	return f.file.Descriptor()
}

// Settle is Flush that also frees the memory.
func (f *File) Settle() error { return f.forgetTail(math.MaxInt64) }
