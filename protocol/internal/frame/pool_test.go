//go:build !race

package frame

import (
	"runtime"
	"testing"
)

// Under the race detector pools drop what they are given, so make test runs this apart.
func TestDriftingSizesAllocateNothingBeyondTheGoal(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // each further core may keep one buffer of each size
	const goal = 16 << 20
	p := newPool(goal)
	for size := readBufferBytes; size <= ordinaryProduceBytesMax; size *= 2 {
		lent := make([]*buffer, goal/size)
		for i := range lent {
			lent[i] = p.get(size)
			lent[i].bytes[size-1] = 1
		}
		for _, b := range lent {
			p.put(b)
		}
		if mapped := p.mappedBytes.Load(); mapped != goal {
			t.Fatalf("%d bytes are mapped after buffers of %d", mapped, size)
		}
	}
}
