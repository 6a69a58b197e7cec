package partition

import (
	"cmp"
	"slices"

	"sazava/internal/settings"
	"sazava/replication/internal/throttle"
)

// A Throttle says what bounds the copying for one replica. None holds for one that is in sync: slowing it would slow the producers.
type Throttle struct {
	// listed is set if the topic's settings name it, and moveRate is that of a planned move which adds it, or 0.
	listed   bool
	moveRate int64
}

// Rate returns the bytes a second, given the broker's setting. It is throttle.Unlimited if nothing bounds them.
func (t Throttle) Rate(setting int64) int64 {
	if !t.listed {
		setting = throttle.Unlimited
	}
	return min(setting, cmp.Or(t.moveRate, throttle.Unlimited))
}

func (p *Partition) throttle(list settings.ThrottledReplicas, follower int32) (t Throttle) {
	if p.core.InSync(follower) {
		return t
	}
	if state := p.core.State(); slices.Contains(state.Adding, follower) {
		t.moveRate = state.MoveRate
	}
	t.listed = throttle.Covers(list, p.Name.Partition, p.host.NodeID)
	return t
}
