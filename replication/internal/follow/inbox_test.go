package follow

import (
	"testing"
	"testing/synctest"
	"time"

	"sazava/internal/wake"
	"sazava/replication/partition"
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

func TestAnUrgentChangeEndsARequestOnlyWhereThatSavesTime(t *testing.T) {
	const park, timeout = 500 * time.Millisecond, 30 * time.Second
	for name, c := range map[string]struct {
		opening    bool
		took       time.Duration
		partitions int
		want       time.Duration
	}{
		"a session that is being opened": {true, 0, 0, briefWait + timeout},
		"a small session":                {false, briefWait, 10, hangUpGrace},
		"a large session":                {false, briefWait + 300*time.Millisecond, 10_000, hangUpGrace + 300*time.Millisecond},
		"a leader that once paused":      {false, 20 * time.Second, 10, hangUpGrace + 10*openingCostMax},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				in := inbox{signal: wake.NewSignal(), partitions: map[*partition.Partition]struct{}{}}
				began, hungUp := time.Now(), make(chan struct{})
				in.guard(func() { close(hungUp) })
				in.noteOpening(c.took, c.partitions)
				in.beginRequest(park, timeout, c.opening, began)
				in.add(new(partition.Partition), true)
				if <-hungUp; time.Since(began) != c.want {
					t.Errorf("it hung up after %v, want %v", time.Since(began), c.want)
				}
			})
		})
	}
}
