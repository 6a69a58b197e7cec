package tier

import (
	"math"
	"testing"
	"time"

	"sazava/internal/settings"
)

// A reader needs its index and its block at once. If waiting for either could cost it the other, it would never read.
func TestAnIndexOutlastsTheWaitForItsBlock(t *testing.T) {
	t.Parallel()
	now := time.Now()
	c := &New(t.Context(), Options{
		MemoryLimit: math.MaxInt64, Go: func(func()) {},
		Settings: func() *settings.Tier { return &settings.Tier{Readers: 1, PendingReadsMax: 100} },
	}).cache
	x := &index{Blocks: make([]block, 20)}
	for i := range x.Blocks {
		x.Blocks[i] = block{Position: int64(i) * blockBytes, Size: blockBytes}
	}
	download := func(number int) {
		key := itemKey{block: number}
		_, _ = c.demand(key, x, now)
		if c.dispatch(now); c.running != 1 {
			t.Fatalf("the download of %d did not start", number)
		}
		c.running, c.items[key].ready, c.items[key].usedAt = 0, true, now
	}
	download(indexBlock)
	for number := range x.Blocks {
		now = now.Add(holdTime)
		download(number)
	}
	if it, _ := c.demand(itemKey{block: indexBlock}, nil, now); it == nil || c.used > c.budget {
		t.Fatalf("the index is %v, and the cache has %d bytes", it, c.used)
	}
}
