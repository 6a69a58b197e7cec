package fetch

import (
	"testing"
	"time"
)

func TestOnlyAnAbandonedSessionMakesRoom(t *testing.T) {
	c, now := cache{sessions: map[int32]*session{}}, time.Unix(1, 0)
	parked, idle := c.open(anyConsumer, false, 1, 2, now), c.open(anyConsumer, false, 1, 2, now)
	idle.release(now)
	if c.open(anyConsumer, false, 1, 2, now.Add(abandonedAfter-1)) != nil {
		t.Fatal("took the slot of a session that is still wanted")
	}
	if c.open(anyConsumer, false, 1, 2, now.Add(abandonedAfter)) == nil || idle.acquire() || c.find(parked.id) == nil {
		t.Fatal("did not take the slot of the abandoned session")
	}
}

func TestSessionsShareABoundOnPartitions(t *testing.T) {
	c, now := cache{sessions: map[int32]*session{}}, time.Unix(1, 0)
	large, small := c.open(anyConsumer, false, cachedEntriesMax-1, 9, now), c.open(anyConsumer, false, 1, 9, now)
	if c.open(anyConsumer, false, 1, 9, now) != nil || c.open(anyConsumer, true, 1, 9, now) == nil {
		t.Fatal("a full cache must refuse consumers, and only them")
	}
	small.entry(key{index: 0})
	small.entry(key{index: 1})
	if c.resize(small) || c.find(small.id) != nil {
		t.Fatal("a session outgrew the bound")
	}
	c.close(large)
	if c.entries != 0 || c.consumers != 0 {
		t.Fatalf("an empty cache counts %d partitions of %d consumers", c.entries, c.consumers)
	}
}
