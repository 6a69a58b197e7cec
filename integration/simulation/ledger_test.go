package simulation

import (
	"slices"

	"sazava/coordinator/group/record"
	"sazava/coordinator/txn"
	"sazava/protocol/batch"
)

// plainGroup commits its offsets outside transactions.
const plainGroup = "plain"

type outcome int8

const (
	undecided outcome = iota
	committed
	aborted
)

func (o outcome) String() string { return [...]string{"undecided", "committed", "aborted"}[o] }

func outcomeOf(commit bool) outcome {
	if commit {
		return committed
	}
	return aborted
}

// A transaction writes to both data partitions, and commits its number as an offset.
// It also writes to the scratch topic, if there is one.
type transaction struct {
	producer    txn.Producer
	number      int64
	commitAsked bool
	// outcome is the first that a marker or the producer's coordinator gave.
	outcome outcome
	marked  [partitionCount]bool
}

// A ledger is what the committed logs mean to clients.
type ledger struct {
	// nextSequence is by idempotent producer.
	nextSequence map[int64]int32
	transactions []*transaction
	open         [partitionCount][]openTransaction
	plainOffset  int64
	// scratchOffset is the scratch topic that scratchGroup has an offset for, or 0.
	scratchOffset int
	roster        roster
}

type openTransaction struct {
	*transaction
	first int64
}

// accounts reports whether the ledger follows a partition. A deleted one is owed no more markers.
func (w *world) accounts(part int) bool {
	return !w.oracle.forfeit && (part < txnPart || part >= firstScratch && w.state(part) != nil)
}

// account takes each batch as it is committed.
func (w *world) account(part int, b batch.Batch) {
	switch l := &w.oracle.ledger; {
	case !w.accounts(part):
	case b.IsControl():
		w.accountMarker(part, b)
	case b.IsTransactional():
		w.accountTransactional(part, b)
	case part == offsetsPart:
		w.accountGroups(b)
	case b.ProducerID() >= 0:
		if want := l.nextSequence[b.ProducerID()]; b.BaseSequence() != want {
			w.fail(ackedOnce, "%v has sequence %d at offset %d, where %d is next", nameOf(part), b.BaseSequence(), b.BaseOffset(), want)
		}
		if l.nextSequence == nil {
			l.nextSequence = map[int64]int32{}
		}
		l.nextSequence[b.ProducerID()] += b.RecordCount()
	}
}

func (w *world) accountGroups(b batch.Batch) {
	for r, err := range b.Records() {
		must(err)
		key, err := record.ReadKey(r.Key)
		must(err)
		switch key.Group {
		case sharedGroup:
			w.accountMembership(key, r.Value)
		case scratchGroup:
			w.accountScratchOffset(r.Value)
		case plainGroup:
			w.accountPlainOffset(r.Value)
		}
	}
	w.checkOwners()
}

func (w *world) accountPlainOffset(encoded []byte) {
	value, err := record.ReadOffset(encoded)
	must(err)
	if value.Offset < w.oracle.plainOffset {
		w.fail(offsetsHold, "the log has offset %d after %d", value.Offset, w.oracle.plainOffset)
	}
	w.oracle.plainOffset = value.Offset
}

func (l *ledger) openIndex(part int, producerID int64) int {
	for i, open := range l.open[part] {
		if open.producer.ID == producerID {
			return i
		}
	}
	return -1
}

func (w *world) accountTransactional(part int, b batch.Batch) {
	l, producer := &w.oracle.ledger, txn.Producer{ID: b.ProducerID(), Epoch: b.ProducerEpoch()}
	if i := l.openIndex(part, producer.ID); i >= 0 {
		// Offsets have no sequence, so a retry repeats them.
		if open := l.open[part][i]; open.producer != producer || part != offsetsPart {
			w.fail(atomicity, "%v has a batch of %v at %d, within the transaction of %v", nameOf(part), producer, b.BaseOffset(), open.producer)
		}
		return
	}
	for _, t := range l.transactions {
		if t.producer == producer && !t.marked[part] {
			l.open[part] = append(l.open[part], openTransaction{t, b.BaseOffset()})
			return
		}
	}
	w.fail(atomicity, "%v has a batch of %v at %d, after that transaction's marker", nameOf(part), producer, b.BaseOffset())
}

func (w *world) accountMarker(part int, b batch.Batch) {
	marker, err := b.Marker()
	must(err)
	l := &w.oracle.ledger
	if i := l.openIndex(part, marker.ProducerID); i >= 0 {
		t := l.open[part][i]
		l.open[part], t.marked[part] = append(l.open[part][:i], l.open[part][i+1:]...), true
		w.decided(t.transaction, outcomeOf(marker.Commit))
	}
}

func (w *world) decided(t *transaction, o outcome) {
	switch {
	case w.oracle.forfeit:
	case o == committed && !t.commitAsked:
		w.fail(atomicity, "the transaction of %v is committed unasked", t.producer)
	case t.outcome == undecided:
		t.outcome = o
		w.reached[transactionsCommitted+path(o-committed)]++
	case t.outcome != o:
		w.fail(atomicity, "the transaction of %v is %v, and also %v", t.producer, t.outcome, o)
	}
}

// checkLastStable takes a log whose watermark is the highest that there has been.
func (w *world) checkLastStable(l *log) {
	if !w.accounts(l.part) {
		return
	}
	want := l.highWatermark
	if open := w.oracle.open[l.part]; len(open) > 0 {
		want = open[0].first
	}
	if got := l.Offsets().LastStable; got != want {
		w.fail(atomicity, "broker %d has %v stable up to %d, not %d", l.node.id, nameOf(l.part), got, want)
	}
}

// acknowledged follows the reply to a write with acks=all.
func (w *world) acknowledged(part int, sent batch.Batch, offset int64) {
	w.reached[acknowledgements]++
	log := w.oracle.parts[part].committed
	// What follows the leader epoch is as the producer sent it.
	const patched = 16
	i := log.below(offset)
	if !w.oracle.forfeit && (i == len(log) || log[i].BaseOffset() != offset || string(log[i].Batch[patched:]) != string(sent[patched:])) {
		w.fail(ackedOnce, "%v acknowledged offset %d, and has not committed that batch there", nameOf(part), offset)
	}
}

// transactionsEnded reports whether none is open, and each commit is whole.
func (w *world) transactionsEnded() bool {
	for _, t := range w.oracle.transactions {
		if t.outcome == committed && slices.Contains(t.marked[:txnPart], false) {
			return w.oracle.forfeit
		}
	}
	for part, open := range w.oracle.open {
		if len(open) > 0 && w.accounts(part) {
			return false
		}
	}
	return true
}
