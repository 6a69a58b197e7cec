package broker

import (
	"cmp"
	"runtime/debug"
	"time"
)

// heapLimit is what GOMEMLIMIT or the container leaves the heap. With neither, it is the greatest integer.
func heapLimit() int64 { return debug.SetMemoryLimit(-1) }

func (b *Broker) observeMemory(now time.Time) string {
	return cmp.Or(b.coordinator.ObserveMemory(now), b.server.ObserveMemory(now))
}
