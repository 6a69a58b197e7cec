package simulation

import "time"

// A damaged log is one in which a scrub has found a bad batch. Reads still get
// the good bytes, so nothing is suspected or salvaged.

func (*log) Disk() string                   { return "" }
func (*log) Suspect(int64)                  {}
func (*log) Salvage(int32, time.Time) error { return nil }
func (l *log) Damaged() bool                { return l.damaged }

// Mend drops the bad batch, wherever that is, and all after it.
func (l *log) Mend() error {
	if l.err != nil {
		return l.err
	}
	w := l.node.w
	w.noteLoss(l.node)
	w.reached[logsMended]++
	l.cut(max(w.rand.IntN(len(l.entries)+1), l.entries.below(l.base)))
	l.start, l.damaged, l.lost = min(l.start, l.entries.end()), false, true
	return nil
}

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
