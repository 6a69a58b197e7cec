package simulation

import (
	"time"

	"sazava/internal/core/partition"
	"sazava/internal/logtypes"
)

// A simulated log has no bytes to flip, so its damage is at no offset and every patch mends it.

func (l *log) Damage(int64) (logtypes.Damage, bool) { return logtypes.Damage{}, l.damaged }
func (*log) UnsureTail() (int64, bool)              { return 0, false }

func (l *log) Patch(logtypes.Patch) (logtypes.Patched, error) {
	l.node.w.reached[logsMended]++
	l.damaged = false
	return logtypes.Mended, nil
}

func (p *process) repair(replica *partition.Partition) {
	p.w.after(time.Second, p, func() { _, _ = replica.Patch(logtypes.Patch{}) }) // it cannot fail
}

// Nor has it retention or compaction that a clock could mislead.

func (*log) SetFollowing(bool)       {}
func (*log) SetLeaderTime(time.Time) {}
