package replica

import (
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// A term is what a leader knows during one leader epoch.
type term struct {
	epochStart    int64
	end           int64
	synced        int64
	highWatermark int64
	followers     []follower
	// writingSince and syncingSince are zero unless the disk is at work.
	writingSince, syncingSince time.Time
	stalled                    bool
}

// Log is where a log stands when its replica starts to lead.
type Log struct{ HighWatermark, Synced, End int64 }

// Lead starts the term of a replica that is Elected.
func (r *Replica) Lead(log Log, now time.Time) {
	r.term = &term{epochStart: log.End, end: log.End, synced: log.Synced, highWatermark: log.HighWatermark}
	r.track(nil, now)
	r.advance()
}

// HighWatermark returns the offset below which a leader's records are committed.
func (r *Replica) HighWatermark() int64 { return r.term.highWatermark }

// WatermarkCurrent reports whether a leader's high watermark is known to be no
// lower than any that an earlier leader showed.
func (r *Replica) WatermarkCurrent() bool { return r.term.highWatermark >= r.term.epochStart }

func (r *Replica) minISR() int32 { return int32(r.state.MinISR(r.config.MinISR, r.cluster.Level())) }

func (r *Replica) belowMinISR() bool { return int32(len(r.state.ISR)) < r.minISR() }

// BeginAppend admits a write. Unless it fails, call EndAppend after the write.
func (r *Replica) BeginAppend(epoch int32, acksAll bool, now time.Time) error {
	switch {
	case r.health == failed:
		return kerr.KafkaStorageError
	case r.term == nil, epoch >= 0 && epoch != r.state.LeaderEpoch:
		return kerr.NotLeaderForPartition
	case acksAll && r.belowMinISR():
		return kerr.NotEnoughReplicas
	}
	r.term.writingSince = now
	return nil
}

// EndAppend notes that the log reaches at least to end.
func (r *Replica) EndAppend(end int64, now time.Time) {
	t := r.term
	if t == nil {
		return
	}
	t.writingSince = time.Time{}
	if end <= t.end {
		return
	}
	t.end = end
	for i := range t.followers {
		if f := &t.followers[i]; f.behindSince.IsZero() && f.end < end {
			f.behindSince = now
		}
	}
	r.advance()
}

// BeginSync notes that an fsync has started.
func (r *Replica) BeginSync(now time.Time) {
	if r.term != nil {
		r.term.syncingSince = now
	}
}

// EndSync notes that all below synced is on disk.
func (r *Replica) EndSync(synced int64) {
	if t := r.term; t != nil {
		t.syncingSince, t.synced = time.Time{}, synced
		r.advance()
	}
}

// Held returns the offset below which the leader itself counts as holding records.
func (r *Replica) Held() int64 {
	if r.config.Flush {
		return min(r.term.synced, r.term.end)
	}
	return r.term.end
}

// Settled reports whether a write of the given epoch that ends at end may be
// acknowledged. After an error the write may or may not survive.
func (r *Replica) Settled(epoch int32, end int64, acksAll bool) (bool, error) {
	switch {
	case r.term == nil, epoch != r.state.LeaderEpoch:
		return false, kerr.NotLeaderForPartition
	case !acksAll:
		return !r.config.FlushAcksOne || end <= r.Held(), nil
	case end <= r.term.highWatermark:
		return true, nil
	case r.belowMinISR():
		return false, kerr.NotEnoughReplicasAfterAppend
	}
	return false, nil
}

func (r *Replica) advance() {
	t := r.term
	if t == nil || r.belowMinISR() || len(r.state.ELR) > 0 {
		return
	}
	lowest := r.Held()
	for i := range t.followers {
		if f := &t.followers[i]; f.inSync || !f.awaitedUntil.IsZero() || r.proposes(f.id) {
			lowest = min(lowest, f.end)
		}
	}
	t.highWatermark = max(t.highWatermark, lowest)
}

// LowWatermark returns the lowest log start of the live replicas, given the leader's.
func (r *Replica) LowWatermark(start int64) int64 {
	for _, f := range r.term.followers {
		if r.cluster.Broker(f.id) != nil && !slices.Contains(r.state.Offline, f.id) {
			start = min(start, f.start)
		}
	}
	return start
}

// RemovalBound returns how far every replica, live or not, has compacted, given
// how far the leader has. A replica that missed a tombstone would revive its key.
func (r *Replica) RemovalBound(cleaned int64) int64 {
	for i := range r.term.followers {
		cleaned = min(cleaned, r.term.followers[i].cleaned)
	}
	return cleaned
}

// NearFollower returns the in-sync follower in the rack that is best placed to
// serve offset. There is none if the leader is in that rack itself.
func (r *Replica) NearFollower(rack, listener string, offset int64) (id int32, ok bool) {
	if self := r.cluster.Broker(r.self); self != nil && self.Rack == rack {
		return 0, false
	}
	furthest := unknown
	for _, f := range r.term.followers {
		if !f.inSync || offset < f.start || offset > f.end || f.end <= furthest || !r.eligible(&f) {
			continue
		}
		if broker := r.cluster.Broker(f.id); broker != nil && broker.Rack == rack {
			if _, reachable := broker.Endpoint(listener); reachable {
				id, ok, furthest = f.id, true, f.end
			}
		}
	}
	return id, ok
}
