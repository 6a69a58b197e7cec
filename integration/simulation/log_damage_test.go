package simulation

import (
	"time"

	"sazava/replication/partition"
	"sazava/storage"
)

// A simulated log has no bytes to flip, so its damage is at no offset and every patch mends it.

func (*log) Disk() string                          { return "" }
func (*log) Suspect(int64)                         {}
func (*log) Distrust()                             {}
func (l *log) Mend() error                         { return l.err }
func (l *log) Damage(int64) (storage.Damage, bool) { return storage.Damage{}, l.damaged }
func (*log) UnsureTail() (int64, bool)             { return 0, false }

func (l *log) Patch(storage.Patch) (storage.Patched, error) {
	l.node.w.reached[logsMended]++
	l.damaged = false
	return storage.Mended, nil
}

func (p *process) repair(replica *partition.Partition) {
	p.w.after(time.Second, p, func() { _, _ = replica.Patch(storage.Patch{}) }) // it cannot fail
}

// Nor has it retention or compaction that a clock could mislead.

func (*log) SetFollowing(bool)       {}
func (*log) SetLeaderTime(time.Time) {}

func rot(w *world, n *node) {
	p, part := n.process, w.anyPart()
	if p == nil || p.replica(part) == nil || !w.faults.reckless && !w.mayLose(n) {
		return
	}
	w.logf("broker %d finds a bad batch in %v", n.id, nameOf(part))
	w.noteLoss(n)
	n.logs[part].damaged = true
	w.after(0, p, p.replica(part).LogChanged)
}
