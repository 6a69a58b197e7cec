package fetch

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

const (
	// cachedEntriesMax bounds the partitions of all consumers' sessions together, and of each follower's.
	cachedEntriesMax = 1 << 19
	// abandonedAfter is how long a session must be unused before a newcomer may take its place.
	abandonedAfter = 2 * time.Minute
)

// A cache holds the sessions. A steady reader does not come here: its connection
// remembers its session. Followers take no slots, so consumers cannot crowd them
// out; they are bounded by having one session a connection.
type cache struct {
	mu       sync.Mutex
	sessions map[int32]*session
	// consumers and entries count what is charged to the bounds.
	consumers, entries int
}

// open returns a new session that is in use, or nil if there is no room.
func (c *cache) open(owner int32, follower bool, entries, slots int, now time.Time) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if entries > cachedEntriesMax {
		return nil
	}
	s := newSession()
	if !follower {
		for c.consumers >= slots || c.entries+entries > cachedEntriesMax {
			if !c.evictAbandoned(now) {
				return nil
			}
		}
		s.charged = entries
		c.consumers++
		c.entries += entries
	}
	for s.id == 0 || c.sessions[s.id] != nil {
		s.id = rand.Int32N(math.MaxInt32)
	}
	s.owner, s.inUse = owner, true
	c.sessions[s.id] = s
	return s
}

func (c *cache) evictAbandoned(now time.Time) bool {
	for _, s := range c.sessions {
		if s.charged > 0 && now.Sub(s.idleSince(now)) >= abandonedAfter {
			c.remove(s)
			return true
		}
	}
	return false
}

func (c *cache) find(id int32) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sessions[id]
}

// resize charges a session in use for its present size. One that no longer fits is evicted.
func (c *cache) resize(s *session) (fits bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := len(s.entries)
	if size == 0 || size > cachedEntriesMax || s.charged > 0 && c.entries-s.charged+size > cachedEntriesMax {
		c.remove(s)
		return size == 0
	}
	if s.charged > 0 && c.sessions[s.id] == s {
		c.entries += size - s.charged
		s.charged = size
	}
	return true
}

func (c *cache) close(s *session) {
	if s != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.remove(s)
	}
}

func (c *cache) remove(s *session) {
	if c.sessions[s.id] != s {
		return
	}
	delete(c.sessions, s.id)
	if s.charged > 0 {
		c.consumers--
		c.entries -= s.charged
	}
	s.evict()
}
