package storage

import (
	"sync"
	"time"
)

// following keeps a follower's own clock out of its decisions. If that ran ahead,
// the replica would drop records and stay in sync, and could then be elected.
type following struct {
	mu      sync.Mutex
	follows bool
	// leaderTime is what the leader's clock showed at heardAt, by this node's monotonic clock.
	leaderTime, heardAt time.Time
}

// SetFollowing says whether another replica decides which records are too old or too many.
func (l *Log) SetFollowing(follows bool) {
	f := &l.compaction.following
	f.mu.Lock()
	defer f.mu.Unlock()
	f.follows = follows
}

// SetLeaderTime takes a reading of the leader's clock.
func (l *Log) SetLeaderTime(leaderTime time.Time) {
	f := &l.compaction.following
	f.mu.Lock()
	defer f.mu.Unlock()
	f.leaderTime, f.heardAt = leaderTime, time.Now()
}

func (l *Log) follows() bool {
	f := &l.compaction.following
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.follows
}

// leadersNow returns now on a leader, and on a follower the time at its leader, if one has told it.
func (l *Log) leadersNow(now time.Time) (_ time.Time, known bool) {
	f := &l.compaction.following
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.follows {
		return now, true
	}
	return f.leaderTime.Add(time.Since(f.heardAt)), !f.heardAt.IsZero()
}
