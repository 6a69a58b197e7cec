package simulation

import "slices"

// A journal syncs the small writes of all of a node's logs together, as storage's does.
type journal struct {
	// waiting holds the logs that have entries for the next sync.
	waiting []*log
	// syncer is the process whose sync is under way, or nil.
	syncer *process
}

func (l *log) OnSynced(notify func()) { l.onSynced = notify }

// enterJournal follows each append. One in ten is as a large batch, which the journal does not take.
func (l *log) enterJournal() {
	n := l.node
	if !n.w.journal || n.w.chance(0.1) {
		l.bypassedTo = l.entries.end()
		return
	}
	l.enteredTo = l.entries.end()
	if !slices.Contains(n.journal.waiting, l) {
		n.journal.waiting = append(n.journal.waiting, l)
	}
	if n.journal.syncer != n.process {
		n.syncJournal()
	}
}

func (n *node) syncJournal() {
	w, logs := n.w, n.journal.waiting
	n.journal = journal{syncer: n.process}
	for _, l := range logs {
		l.journalGoal = l.enteredTo
	}
	w.after(max(n.diskStalledUntil-w.clock, w.upTo(2*ms)), n.process, func() {
		w.reached[journalSyncs]++
		for _, l := range logs {
			if l.err == nil && n.logs[l.part] == l {
				l.journaledTo = l.journalGoal
				l.coverJournaled()
				l.onSynced()
			}
		}
		if n.journal.syncer = nil; len(n.journal.waiting) > 0 {
			n.syncJournal()
		}
	})
}

// coverJournaled counts the journal's entries once no unsynced large batch comes before them.
func (l *log) coverJournaled() {
	if l.synced >= l.bypassedTo {
		l.synced = max(l.synced, l.journaledTo)
	}
}
