package storage

import (
	"math/bits"

	"sazava/storage/vfs"
)

// A segment's blocks are allocated ahead of its writes, in steps of at most a
// quarter of its size, so that the many small logs of a broker waste nothing.
const (
	allocatedFrom     = 4 << 20
	allocationStepMax = 8 << 20
)

// allocationEnd returns how far to allocate before a segment grows from size to grown, or 0 if not at all.
func allocationEnd(size, grown, segmentBytes int64) int64 {
	if grown < allocatedFrom {
		return 0
	}
	step := min(int64(1)<<(bits.Len64(uint64(grown))-3), allocationStepMax)
	if size/step == grown/step {
		return 0
	}
	return min((grown/step+1)*step, max(segmentBytes, grown))
}

// allocateAhead makes large writes cheaper, but never takes the room that appends leave free. The caller holds writing.
func (l *Log) allocateAhead(bytes int, segmentBytes int32) {
	active := l.active()
	end := allocationEnd(active.Size, active.Size+int64(bytes), int64(segmentBytes))
	if end == 0 || !l.env.Spare(int(end-active.Size)) {
		return
	}
	_ = active.Data.With(func(file vfs.File) error { // the write opens the same file
		vfs.Allocate(file, active.Size, end-active.Size)
		return nil
	})
}

// deallocate frees what the active segment was given and will not use. The caller holds writing.
func (l *Log) deallocate() error {
	active := l.active()
	if active.Size < allocatedFrom {
		return nil
	}
	return active.Data.With(func(file vfs.File) error { return vfs.Deallocate(file, active.Size) })
}
