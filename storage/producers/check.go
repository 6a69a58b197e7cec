package producers

import (
	"fmt"
	"time"

	"sazava/protocol/batch"
)

// An incarnation is a producer in one epoch.
type incarnation struct {
	id    int64
	epoch int16
}

func incarnationOf(b batch.Batch) incarnation { return incarnation{b.ProducerID(), b.ProducerEpoch()} }

// A verification is a question to the transaction coordinator whose answer still holds.
type verification struct {
	guard Guard
	// lowestSequence keeps a batch from overtaking one that the coordinator turned back.
	lowestSequence int32
	lastSeen       int64
}

// BeginVerification is called before the coordinator is asked about a
// transactional write. The write must bring the guard, which the transaction's
// marker voids. None is needed while the transaction is open in this log.
func (s *State) BeginVerification(id int64, epoch int16, firstSequence int32, now time.Time) (guard Guard, needed bool, err error) {
	p := s.producers[id]
	if err := p.checkEpoch(id, epoch); err != nil || p.inTransaction(epoch) {
		return 0, false, err
	}
	key := incarnation{id, epoch}
	v, ok := s.verifications[key]
	if !ok {
		if len(s.verifications) >= producersMax {
			s.dropOlderVerifications()
		}
		// The time keeps guards apart from those of the State that this one replaced.
		s.lastGuard = max(s.lastGuard+1, Guard(max(now.UnixNano(), 0)))
		v = verification{guard: s.lastGuard, lowestSequence: firstSequence}
	}
	v.lowestSequence, v.lastSeen = min(v.lowestSequence, firstSequence), now.UnixMilli()
	if s.verifications == nil {
		s.verifications = map[incarnation]verification{}
	}
	s.verifications[key] = v
	return v.guard, true, nil
}

// Check says whether a leader may append b at logEnd. If b repeats a recent
// batch, the result has Duplicate set and that batch's offsets, and its
// LogAppendTime if b has one; nothing is to be appended then.
func (s *State) Check(b batch.Batch, options AppendOptions, logEnd int64) (Appended, error) {
	if b.ProducerID() < 0 {
		return Appended{}, nil
	}
	p := s.producers[b.ProducerID()]
	if err := p.checkEpoch(b.ProducerID(), b.ProducerEpoch()); err != nil {
		return Appended{}, err
	}
	if b.IsControl() {
		return Appended{}, p.checkMarker(b, options)
	}
	if options.Origin != Client {
		return Appended{}, s.checkTransaction(p, b, options.Guard)
	}
	if p == nil && s.isFull() {
		return Appended{}, fmt.Errorf("%w: %d have a transaction open in the partition", ErrTooManyProducers, producersMax)
	}
	if original := p.original(b); original.Duplicate {
		return original, nil
	}
	if err := s.checkTransaction(p, b, options.Guard); err != nil {
		return Appended{}, err
	}
	if b.IsTransactional() && !options.TransactionV2 && p.mayHaveGivenUp(b, options.Sender) {
		return Appended{}, fmt.Errorf("%w: producer %d may have sent it before it aborted a transaction", ErrUnconfirmed, b.ProducerID())
	}
	return Appended{}, s.checkSequence(p, b, options, logEnd)
}

// The methods below take a nil producer for one that the log does not know.

func (p *producer) checkEpoch(id int64, epoch int16) error {
	if p != nil && epoch < p.epoch {
		return fmt.Errorf("%w: producer %d wrote in epoch %d and has reached %d", ErrProducerFenced, id, epoch, p.epoch)
	}
	return nil
}

func (p *producer) inTransaction(epoch int16) bool {
	return p != nil && p.transactionStart != none && p.epoch == epoch
}

func (p *producer) original(b batch.Batch) Appended {
	if p == nil || p.epoch != b.ProducerEpoch() {
		return Appended{}
	}
	retry := describe(b)
	for _, w := range p.recent[:p.count] {
		if w.lastSequence != retry.lastSequence || w.offsetDelta != retry.offsetDelta {
			continue
		}
		found := Appended{BaseOffset: w.lastOffset - int64(w.offsetDelta), EndOffset: w.lastOffset + 1, LogAppendTime: none, Duplicate: true}
		if b.IsLogAppendTime() {
			found.LogAppendTime = w.timestamp
		}
		return found
	}
	return Appended{}
}

// mayHaveGivenUp reports whether b may belong to an aborted transaction. In the
// first protocol the next one has the same epoch, and would take it in.
func (p *producer) mayHaveGivenUp(b batch.Batch, sender Sender) bool {
	return p != nil && p.epoch == b.ProducerEpoch() && p.abortedAt != 0 && sender != nil && !sender.Outlived(time.Unix(0, p.abortedAt))
}

// hasHad reports whether a marker of the first protocol repeats one that is in the log.
func (p *producer) hasHad(marker batch.Marker, ending int64) bool {
	return p != nil && ending != 0 && ending <= p.ending && marker.CoordinatorEpoch == p.coordinatorEpoch
}

func (p *producer) checkMarker(b batch.Batch, options AppendOptions) error {
	marker, err := b.Marker()
	switch {
	case err != nil || p == nil:
		return err
	case options.TransactionV2 && p.inTransaction(marker.ProducerEpoch):
		// In protocol 2 a marker is an epoch ahead of its transaction, so this one is the previous transaction's.
		return fmt.Errorf("%w: producer %d has since begun a transaction in the marker's epoch, %d",
			ErrProducerFenced, marker.ProducerID, marker.ProducerEpoch)
	case p.transactionStart != none && p.hasHad(marker, options.Ending):
		return fmt.Errorf("%w: producer %d has begun another transaction since this marker's first copy", ErrProducerFenced, marker.ProducerID)
	case marker.CoordinatorEpoch < p.coordinatorEpoch:
		return fmt.Errorf("%w: the marker for producer %d is of coordinator epoch %d, and %d has written since",
			ErrCoordinatorFenced, marker.ProducerID, marker.CoordinatorEpoch, p.coordinatorEpoch)
	}
	return nil
}

func (s *State) checkTransaction(p *producer, b batch.Batch, guard Guard) error {
	switch {
	case !b.IsTransactional():
		if p != nil && p.transactionStart != none {
			return fmt.Errorf("%w: producer %d wrote outside its open transaction", ErrTransactionState, b.ProducerID())
		}
	case p.inTransaction(b.ProducerEpoch()):
	case guard == 0 || guard != s.verifications[incarnationOf(b)].guard:
		return fmt.Errorf("%w: producer %d has no transaction that includes this partition", ErrTransactionState, b.ProducerID())
	}
	return nil
}

func (s *State) checkSequence(p *producer, b batch.Batch, options AppendOptions, logEnd int64) error {
	want, known := s.nextSequence(p, b, options.TransactionV2)
	if b.BaseSequence() != want {
		refusal := ErrOutOfOrderSequence
		if !known {
			// It follows a batch that was turned back. librdkafka would abort its transaction for the other error.
			refusal = ErrUnconfirmed
		}
		return fmt.Errorf("%w: producer %d sent %d in epoch %d, and %d is next", refusal, b.ProducerID(), b.BaseSequence(), b.ProducerEpoch(), want)
	}
	if known || want == 0 {
		return nil
	}
	// The producer may have been forgotten, or have written to a topic that was made
	// again, and some cannot recover from a refusal. Or an earlier batch is yet to come.
	gap := UnknownProducer
	if logEnd == 0 {
		gap = EmptyLog
	} else if p != nil {
		gap = OnlyMarkers
	}
	var err error
	if options.Sender != nil {
		err = options.Sender.MayResume(gap)
	} else if gap == EmptyLog {
		err = ErrOutOfOrderSequence
	}
	if err != nil {
		return fmt.Errorf("%w: producer %d begins with sequence %d, not 0", err, b.ProducerID(), want)
	}
	return nil
}

// nextSequence returns the sequence at which b must start. Unless that is known, it is b's own word.
func (s *State) nextSequence(p *producer, b batch.Batch, v2 bool) (sequence int32, known bool) {
	switch {
	case p != nil && p.epoch == b.ProducerEpoch() && p.count > 0:
		return advance(p.last().lastSequence, 1), true
	case p != nil && (p.epoch != b.ProducerEpoch() || !p.mayResume), v2 && b.IsTransactional():
		return 0, true
	case b.IsTransactional():
		return min(b.BaseSequence(), s.verifications[incarnationOf(b)].lowestSequence), false
	}
	return b.BaseSequence(), false
}
