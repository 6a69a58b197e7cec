package txn

import (
	"slices"
	"time"

	"sazava/coordinator/shard"
	"sazava/internal/metadata"
)

// batchHeadroom covers a batch's framing and the fields that a prepare record
// adds. A transaction that could be opened but not ended would hang for ever.
const batchHeadroom = 256

// Add opens the producer's transaction if need be, and puts the partitions in it.
func (m *Machine) Add(claim Claim, now time.Time) (shard.Decision, error) {
	e, err := m.writable(claim)
	if err != nil {
		return shard.Decision{}, err
	}
	e.heardOn = claim.Connection
	if e.state != ongoing {
		e.begun = now
	}
	if e.state == ongoing && !slices.ContainsFunc(claim.Partitions, e.lacks) {
		return shard.Decision{}, nil
	}
	next := e.transaction
	if e.state != ongoing {
		next.state, next.startedMs, next.previousID = ongoing, now.UnixMilli(), NoID
	}
	next.partitions = sortedSet(slices.Concat(e.partitions, claim.Partitions))
	next.updatedMs = now.UnixMilli()
	if err := m.account.Admit(next.usage().Minus(e.usage()), now); err != nil {
		return shard.Decision{}, err
	}
	d := write(next)
	if r := d.Records[0]; len(r.Key)+len(r.Value)+batchHeadroom > m.config.BatchBytesMax() {
		return shard.Decision{}, errTooWide
	}
	return d, nil
}

// Verify says of each partition whether the producer's open transaction has it.
func (m *Machine) Verify(claim Claim) ([]error, error) {
	e, err := m.writable(claim)
	if err != nil {
		return nil, err
	}
	results := make([]error, len(claim.Partitions))
	for i, tp := range claim.Partitions {
		if e.lacks(tp) {
			results[i] = errNotAdded
		}
	}
	return results, nil
}

func (m *Machine) writable(claim Claim) (*entry, error) {
	e := m.entries[claim.TransactionalID]
	switch {
	case e == nil:
		return nil, errWrongID
	case e.ending():
		// This comes first, as the producer may already have the id that completion brings.
		return nil, e.busy()
	case claim.Producer.ID != e.producer.ID:
		return nil, errWrongID
	case !e.heldBy(claim.Producer):
		return nil, errFenced
	}
	return e, nil
}

func (t *transaction) lacks(tp metadata.TopicPartition) bool {
	_, found := slices.BinarySearchFunc(t.partitions, tp, metadata.TopicPartition.Compare)
	return !found
}

func sortedSet(partitions []metadata.TopicPartition) []metadata.TopicPartition {
	slices.SortFunc(partitions, metadata.TopicPartition.Compare)
	return slices.Compact(partitions)
}
