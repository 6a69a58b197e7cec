package broker

import (
	"runtime/debug"
)

// heapLimit is what GOMEMLIMIT or the container leaves the heap. With neither, it is the greatest integer.
func heapLimit() int64 { return debug.SetMemoryLimit(-1) }

// tailBytes is the memory for the logs' newest batches.
func tailBytes() int64 { return min(heapLimit()/16, 16<<20) }
