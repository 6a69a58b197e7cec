package cleaner

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// otherBytes of the buffer, or half if that is less, are left for the
	// batches that are being read and written.
	otherBytes = 8 << 20
	// entriesMin is what a merge of two runs needs, with some to spare.
	entriesMin = 16
	// bufferBytesMax keeps an absurd setting from failing every pass.
	bufferBytesMax = 16 << 30
)

// A buffer is a pass's memory. It is mapped, not allocated, so that it costs
// only the pages that are used, and the system has them back when the pass ends.
type buffer struct {
	mapping []byte
	keys    []keyed
	offsets []int64
}

func newBuffer(bytes int64) (*buffer, error) {
	const keySize, offsetSize = int(unsafe.Sizeof(keyed{})), int(unsafe.Sizeof(int64(0)))
	bytes = min(bytes, bufferBytesMax)
	count := max(int(bytes-min(bytes/2, otherBytes))/(keySize+offsetSize), entriesMin)
	mapping, err := unix.Mmap(-1, 0, count*(keySize+offsetSize), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("map the %d bytes of log.cleaner.dedupe.buffer.size: %w", bytes, err)
	}
	return &buffer{
		mapping: mapping,
		keys:    unsafe.Slice((*keyed)(unsafe.Pointer(&mapping[0])), count),
		offsets: unsafe.Slice((*int64)(unsafe.Pointer(&mapping[count*keySize])), count),
	}, nil
}

func (b *buffer) free() error { return unix.Munmap(b.mapping) }

// An entry has no pointers and no padding, so its memory can be written to a file and read back.
type entry interface{ keyed | int64 }

func bytesOf[T entry](entries []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(entries))), len(entries)*int(unsafe.Sizeof(*new(T))))
}
