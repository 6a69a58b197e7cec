package replica

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
)

const (
	unknown int64 = -1
	// joinWait bounds how long the high watermark waits for a follower that has
	// all but caught up. Under steady writes it would otherwise never reach it.
	joinWait = 250 * time.Millisecond
)

// A follower is a leader's knowledge of another replica.
type follower struct {
	id          int32
	brokerEpoch int64
	inSync      bool
	// end is unknown until the follower has fetched in this epoch, and again
	// from when it leaves the ISR: it may have left because it lost records.
	start, end, cleaned int64
	// behindSince is zero, or no later than the first append that the follower lacks.
	behindSince time.Time
	// goal is where the leader's log ended at goalAt, the time of an earlier fetch.
	goal   int64
	goalAt time.Time
	// awaitedUntil, unless zero, lets a follower outside the ISR hold back the high watermark.
	awaitedUntil time.Time
}

// track makes the followers match the stored state.
func (r *Replica) track(previousISR []int32, now time.Time) {
	followers := make([]follower, 0, len(r.state.Replicas))
	for _, id := range r.state.Replicas {
		if id == r.self {
			continue
		}
		f := follower{id: id, brokerEpoch: unknown, end: unknown, goal: unknown, behindSince: now}
		inSync := r.InSync(id)
		if known := r.follower(id); known != nil && (inSync || !slices.Contains(previousISR, id)) {
			f = *known
		}
		f.inSync = inSync
		if inSync {
			f.awaitedUntil = time.Time{}
		}
		followers = append(followers, f)
	}
	r.term.followers = followers
}

func (r *Replica) follower(id int32) *follower {
	for i := range r.term.followers {
		if r.term.followers[i].id == id {
			return &r.term.followers[i]
		}
	}
	return nil
}

// A Fetch is what a follower says of itself by fetching.
type Fetch struct {
	Broker      int32
	BrokerEpoch int64
	// End is the fetch offset, below which the follower's log equals the leader's.
	Start, End int64
	// Cleaned is how far the follower has compacted.
	Cleaned int64
}

// CheckFollower is CheckLeader for a fetch by another replica.
func (r *Replica) CheckFollower(epoch, broker int32, brokerEpoch int64) error {
	if err := r.CheckLeader(epoch); err != nil {
		return err
	}
	switch f := r.follower(broker); {
	case f == nil && epoch >= 0:
		return kerr.UnknownLeaderEpoch // it may know of a reassignment before we do
	case f == nil, brokerEpoch < f.brokerEpoch:
		return kerr.NotLeaderForPartition
	}
	return nil
}

// AwaitsFetch reports whether the leader needs a new fetch to learn where a follower stands.
func (r *Replica) AwaitsFetch(broker int32) bool { return r.follower(broker).end == unknown }

// Fetched takes a fetch that passed CheckFollower, is within the log and does
// not diverge. It reports whether the follower's log start moved.
func (r *Replica) Fetched(fetch Fetch, now time.Time) (startMoved bool) {
	t, f := r.term, r.follower(fetch.Broker)
	if fetch.BrokerEpoch != f.brokerEpoch {
		f.brokerEpoch, f.goal = fetch.BrokerEpoch, unknown
	}
	startMoved = f.start != fetch.Start
	progressed := fetch.End > f.end
	f.start, f.end, f.cleaned = fetch.Start, fetch.End, fetch.Cleaned
	keepsUp := f.goal != unknown && f.end >= f.goal
	switch {
	case f.end >= t.end:
		f.behindSince = time.Time{}
	case f.behindSince.IsZero():
		f.behindSince = now
	case keepsUp && f.goalAt.After(f.behindSince):
		f.behindSince = f.goalAt
	}
	if keepsUp && progressed && !f.inSync && now.Sub(f.goalAt) < joinWait && r.eligible(f) {
		f.awaitedUntil = now.Add(joinWait)
	}
	if keepsUp || f.goal == unknown {
		f.goal, f.goalAt = t.end, now
	}
	r.advance()
	return startMoved
}

// eligible reports whether the process that fetched is the registered one, means to stay, and can keep up.
func (r *Replica) eligible(f *follower) bool {
	broker := r.cluster.Broker(f.id)
	return broker != nil && broker.State == metadata.Ready && broker.Epoch == f.brokerEpoch &&
		!slices.Contains(r.state.Offline, f.id) && r.hasRoomToFollow(broker)
}

// admissible also asks for the epoch's start: a new leader's high watermark may be stale.
func (r *Replica) admissible(f *follower, now time.Time) bool {
	return f.end >= max(r.term.highWatermark, r.term.epochStart) && !r.lagging(f, now) && r.eligible(f)
}

func (r *Replica) lagging(f *follower, now time.Time) bool {
	return !f.behindSince.IsZero() && now.Sub(f.behindSince) >= r.config.LagMax
}

// AddFollowerLags adds, by broker, the records that each follower lacks. For one that has not fetched
// in this epoch, or since it left the ISR, it counts those since the epoch began.
func (r *Replica) AddFollowerLags(lags map[int32]int64) {
	if r.term == nil {
		return
	}
	for _, f := range r.term.followers {
		end := f.end
		if end == unknown {
			end = r.term.epochStart
		}
		lags[f.id] += max(r.term.end-end, 0)
	}
}
