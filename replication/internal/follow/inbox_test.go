package follow

import (
	"testing"

	"sazava/internal/core/partition"
	"sazava/internal/wake"
)

// A partition adds itself while it holds its own lock, which the fetcher needs to adopt it.
func TestAPartitionCanAddItselfWhileItIsTaken(t *testing.T) {
	in := inbox{signal: wake.NewSignal(), partitions: map[*partition.Partition]struct{}{}}
	in.add(new(partition.Partition), false)
	taken := 0
	for range 2 {
		in.drain(func(p *partition.Partition) {
			if !in.mu.TryLock() {
				t.Fatal("the inbox is locked, so the partition and its fetcher would wait for each other")
			}
			in.mu.Unlock()
			in.add(p, false)
			taken++
		})
	}
	if taken != 2 {
		t.Errorf("two drains took the partition %d times", taken)
	}
}
