package throttle

import (
	"testing"
	"time"
)

func TestAGreedySenderGetsTheRate(t *testing.T) {
	const rate, seconds = 1000, 20
	for _, size := range []int{10, Portion(rate), 5 * rate} {
		var bucket Bucket
		now, sent := time.Unix(1e6, 0), 0
		for end := now.Add(seconds * time.Second); now.Before(end); {
			if wait := bucket.Wait(rate, now); wait > 0 {
				now = now.Add(wait)
				continue
			}
			bucket.Spend(size, rate, now)
			sent += size
		}
		if over := sent - rate*seconds; over < 0 || over > size+rate/10 {
			t.Errorf("transfers of %d bytes: sent %d in %d s at %d a second", size, sent, seconds, rate)
		}
	}
}
