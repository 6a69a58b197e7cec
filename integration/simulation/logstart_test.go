package simulation

import (
	"slices"

	"sazava/storage/producers"
)

// Records below a log's start stay among its entries, unread, so that chains can be compared.

func (l *log) AdvanceStart(offset int64) error {
	if l.err == nil && offset > l.start {
		l.start = offset
		l.adoptDeleted(offset)
	}
	return l.err
}

// adoptDeleted takes the leader's word for what lay below offset.
func (l *log) adoptDeleted(offset int64) {
	deleted := l.leaders[:l.leaders.below(offset)]
	if deleted.end() != offset || l.entries.startsWith(deleted) {
		return
	}
	rest := l.entries[l.entries.below(offset):]
	l.entries = slices.Clone(deleted)
	for _, e := range rest {
		l.entries = l.entries.with(e.Batch)
	}
	l.changed()
}

// deleteSegments is retention, which syncs the log first.
func (l *log) deleteSegments() {
	l.base, l.epochs, l.synced = max(l.base, l.start), l.epochs.From(l.start), l.entries.end()
}

func (l *log) ResetTo(offset int64) error {
	if l.err != nil {
		return l.err
	}
	l.node.w.logf("broker %d empties %v, from %d to %d", l.node.id, nameOf(l.part), l.entries.end(), offset)
	l.node.w.reached[logsReset]++
	l.entries = slices.Clip(l.entries[:l.entries.below(offset)])
	l.adoptDeleted(offset)
	l.epochs, l.producers, l.rolls = nil, new(producers.State), nil
	l.base, l.start, l.highWatermark, l.checkpoint, l.synced, l.syncGoal = offset, offset, offset, offset, offset, offset
	l.enteredTo, l.journalGoal, l.journaledTo, l.bypassedTo = offset, offset, offset, offset
	l.changed()
	return nil
}

// prune deletes records through whichever brokers take themselves for the leader.
func (w *world) prune() {
	for _, n := range w.nodes[1:] {
		p := n.process
		if p == nil {
			continue
		}
		w.after(0, p, func() {
			r, l := p.replica(prunedPart), n.logs[prunedPart]
			if r == nil {
				return
			}
			l.leaders = nil
			kept := w.rand.IntN(3)
			if w.tiered {
				kept *= 4
			}
			offset, err := r.DeleteRecords(l.entries.endOf(max(l.entries.below(l.highWatermark)-kept, 0)))
			w.bucket.allowLoss(l)
			w.logf("broker %d deletes %v up to %d: %v", n.id, r.Name, offset, err)
			if l.err == nil && w.chance(0.5) {
				l.deleteSegments()
			}
		})
	}
}

// SyncStart has nothing to do, since a start here survives every crash.
func (l *log) SyncStart() error { return l.err }
