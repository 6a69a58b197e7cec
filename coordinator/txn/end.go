package txn

import (
	"time"

	"sazava/coordinator/shard"
)

// End fixes the outcome of the producer's transaction, and returns who the
// producer is from now on. freshID is as for Init.
func (m *Machine) End(req End, freshID int64, now time.Time) (Producer, shard.Decision, error) {
	e := m.entries[req.TransactionalID]
	if e == nil {
		return NoProducer(), shard.Decision{}, errWrongID
	}
	repeated, err := e.judgeEnd(req)
	switch {
	case err != nil:
		return NoProducer(), shard.Decision{}, err
	case repeated:
		return e.producer, shard.Decision{}, nil
	case !req.V2 && m.mayBeLate(e, req.Connection):
		e.heardOn = req.Connection
		return NoProducer(), shard.Decision{}, errUnconfirmed
	}
	next := e.prepared(req.Commit, req.V2, now)
	if next.producer.Epoch > lastEpoch {
		if freshID == NoID {
			return NoProducer(), shard.Decision{}, ErrNeedsID
		}
		next.nextID = freshID
	}
	if e.state != ongoing {
		next.startedMs = now.UnixMilli()
	}
	return next.completed(now).producer, m.prepare(next, now), nil
}

// mayBeLate reports whether an EndTxn of the first protocol may have been meant for
// an earlier transaction, which had the same epoch. Its client would then have left
// the connection. One that has not repeats the request, which is taken.
func (m *Machine) mayBeLate(e *entry, connection time.Time) bool {
	return !connection.IsZero() && !connection.Equal(e.heardOn) && (connection.Before(e.begun) || connection.Before(m.loadedAt))
}

// judgeEnd refuses req, or says whether it repeats an end that is complete.
func (e *entry) judgeEnd(req End) (repeated bool, err error) {
	finished := e.state != empty && e.state != ongoing
	hasNextID := e.nextID != NoID && req.Producer.ID == e.nextID
	switch {
	case req.V2 && finished && e.succeeds(req.Producer):
		return true, e.judgeRepeatV2(req)
	case req.Producer.ID != e.producer.ID && !hasNextID:
		return false, errWrongID
	case req.V2 && e.ending() && (e.heldBy(req.Producer) || hasNextID):
		return false, e.busy()
	case !e.heldBy(req.Producer):
		return false, errFenced
	case e.state == ongoing:
		return false, nil
	case req.V2 && !req.Commit:
		// The producer cannot know whether a write that failed opened a
		// transaction, and the new epoch fences that write if it is only late.
		return false, nil
	case req.V2 || !finished:
		return false, errNotOpen
	}
	return true, e.judgeRepeat(req)
}

func (e *entry) judgeRepeatV2(req End) error {
	// A producer whose transaction timed out can recover from being fenced, but
	// not from INVALID_TXN_STATE. If that abort took the last epoch, there is none to hand it.
	if (req.Commit && !e.commits()) || (e.producer.Epoch > lastEpoch && e.nextID == NoID) {
		return errFenced
	}
	return e.judgeRepeat(req)
}

func (e *entry) judgeRepeat(req End) error {
	switch {
	case req.Commit != e.commits():
		return errOtherOutcome
	case e.ending():
		return e.busy()
	}
	return nil
}

// fence aborts an open transaction without its producer.
func (m *Machine) fence(e *entry, now time.Time) shard.Decision {
	return m.prepare(e.prepared(false, true, now), now)
}

func (m *Machine) prepare(t transaction, now time.Time) shard.Decision {
	if len(t.partitions) == 0 {
		return write(t.completed(now))
	}
	d := write(t)
	d.OnCommit = append(d.OnCommit, func(err error) {
		if err == nil {
			m.sendMarkers(m.entries[t.id])
		}
	})
	return d
}

func (m *Machine) sendMarkers(e *entry) {
	marker := shard.Marker{
		ProducerID: e.producer.ID, ProducerEpoch: e.producer.Epoch, CoordinatorEpoch: m.config.CoordinatorEpoch, Commit: e.commits(), V2: e.v2,
	}
	if !e.v2 {
		marker.Ending = e.offset // above 0, since the transaction's first record came before
	}
	m.config.Outbox.Send(Ending{TransactionalID: e.id, Marker: marker, Partitions: e.partitions, prepareOffset: e.offset})
}

// Complete records that all markers of an ending are replicated. It does
// nothing if that is already recorded.
func (m *Machine) Complete(ending Ending, now time.Time) shard.Decision {
	e := m.entries[ending.TransactionalID]
	if e == nil || e.offset != ending.prepareOffset || !e.ending() {
		return shard.Decision{}
	}
	return write(e.completed(now))
}
