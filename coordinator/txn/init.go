package txn

import (
	"time"

	"sazava/coordinator/shard"
)

// idsMax bounds the transactional ids of one partition.
const idsMax = 200_000

// Init gives a transactional id its next epoch, which fences all before it.
// An open transaction is aborted first: that decision comes with a BusyError.
// freshID is NoID, or an unused producer id in answer to ErrNeedsID.
func (m *Machine) Init(req Init, freshID int64, now time.Time) (Producer, shard.Decision, error) {
	next := transaction{
		id: req.TransactionalID, timeout: req.Timeout, state: empty,
		startedMs: -1, updatedMs: now.UnixMilli(), previousID: req.Current.ID, nextID: NoID,
	}
	e := m.entries[req.TransactionalID]
	switch {
	case e == nil && len(m.entries) >= idsMax:
		return NoProducer(), shard.Decision{}, m.account.AtCount(errTooManyIDs, now)
	case e == nil:
		if err := m.account.Admit(next.usage(), now); err != nil {
			return NoProducer(), shard.Decision{}, err
		}
		// The id is new or has expired, so whoever the caller was no longer counts.
		next.producer, next.previousID = Producer{ID: freshID}, NoID
	case e.ending():
		return NoProducer(), shard.Decision{}, e.busy()
	case e.succeeds(req.Current):
		next.producer = e.producer
	case req.Current != NoProducer() && !e.heldBy(req.Current):
		return NoProducer(), shard.Decision{}, errFenced
	case e.state == ongoing:
		return NoProducer(), m.fence(e, now), e.busy()
	default:
		next.producer = Producer{ID: e.producer.ID, Epoch: min(e.producer.Epoch, lastEpoch) + 1}
	}
	if next.producer.Epoch > lastEpoch {
		next.producer = Producer{ID: freshID}
	}
	if next.producer.ID == NoID {
		return NoProducer(), shard.Decision{}, ErrNeedsID
	}
	return next.producer, write(next), nil
}
