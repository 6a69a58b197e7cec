package frame

import (
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
)

// A buffer's bytes are valid only while the buffer is kept.
type buffer struct {
	bytes   []byte
	mapped  bool
	cleanup runtime.Cleanup
}

// A pool lends buffers whose sizes are powers of two. Those of a read buffer's size
// and more are mapped: outside the heap, what a frame leaves of its buffer costs
// nothing, and the collector's goal is not doubled.
type pool struct {
	// classes[n] holds buffers of 2^n bytes.
	classes [32]sync.Pool
	// mappedBytes counts lent and idle buffers. Beyond mappedGoal, a new one replaces idle ones.
	mappedBytes *atomic.Int64
	mappedGoal  int64
}

func newPool(mappedGoal int64) *pool {
	return &pool{mappedBytes: new(atomic.Int64), mappedGoal: mappedGoal}
}

func classOf(size int) int { return bits.Len(uint(size - 1)) }

func (p *pool) get(size int) *buffer {
	class := classOf(size)
	if idle, ok := p.classes[class].Get().(*buffer); ok {
		return idle
	}
	if size >= readBufferBytes {
		p.makeRoom(1 << class)
		if bytes, err := mapBytes(1 << class); err == nil {
			fresh, count := &buffer{bytes: bytes, mapped: true}, p.mappedBytes
			count.Add(int64(len(bytes)))
			fresh.cleanup = runtime.AddCleanup(fresh, func(bytes []byte) { unmapCounted(bytes, count) }, bytes)
			return fresh
		}
	}
	return &buffer{bytes: make([]byte, 1<<class)}
}

func (p *pool) put(b *buffer) { p.classes[classOf(len(b.bytes))].Put(b) }

// makeRoom keeps each size from holding on to its own peak until the next collections, which may be minutes away.
func (p *pool) makeRoom(size int64) {
	for class := classOf(readBufferBytes); class < len(p.classes) && p.mappedBytes.Load()+size > p.mappedGoal; {
		if idle, ok := p.classes[class].Get().(*buffer); !ok {
			class++
		} else if idle.mapped {
			idle.cleanup.Stop()
			unmapCounted(idle.bytes, p.mappedBytes)
			runtime.KeepAlive(idle) // Stop is certain only for what is still reachable
		}
	}
}

func mapBytes(size int) ([]byte, error) {
	return syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
}

func unmap(mapped []byte) { _ = syscall.Munmap(mapped) } // fails only for what was never mapped

func unmapCounted(mapped []byte, count *atomic.Int64) {
	count.Add(-int64(len(mapped)))
	unmap(mapped)
}
