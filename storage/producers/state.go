// Package producers is what one log knows of its idempotent and transactional
// producers. It has no lock, clock or file: the log supplies all three.
//
// # Invariants
//
//   - Apart from guards and doubts, the State follows from the batches in the log, so
//     every replica derives the same one.
//   - Check changes nothing. A batch counts once Appended or Replay has seen it.
//   - A transaction is unstable from its first batch until its marker is below
//     the high watermark.
//   - A transaction opens only under a guard taken since the producer's
//     previous one ended, so a late write cannot leave one hanging.
//   - A producer with an open transaction is never forgotten. Of the others, the
//     one that has been idle longest makes room for a newcomer.
package producers

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"sazava/protocol/batch"
)

// batchesKept is how many requests a producer may have in flight.
const batchesKept = 5

// none stands for a missing offset, sequence, epoch or timestamp.
const none = -1

// State is the producers of one log. Its zero value is that of an empty log.
type State struct {
	producers    map[int64]*producer
	idle         idleList
	transactions transactions

	verifications map[incarnation]verification
	lastGuard     Guard
}

type producer struct {
	id           int64
	older, newer *producer

	epoch int16
	count int8 // of recent
	// mayResume is set if the log knows the epoch only by a marker that did not begin it.
	mayResume bool

	coordinatorEpoch int32
	transactionStart int64
	lastTimestamp    int64
	// lastSeen is the broker's time, so that a producer of old records is not taken for idle.
	lastSeen int64
	// abortedAt is the broker's time, in nanoseconds, of the last abort within this epoch, or 0.
	abortedAt int64
	// ending is the highest AppendOptions.Ending of this coordinator epoch that this leader has written.
	ending int64
	recent [batchesKept]written // of this epoch, oldest first
}

// written is a batch that a retry may repeat.
type written struct {
	lastSequence, offsetDelta int32
	lastOffset, timestamp     int64
}

func describe(b batch.Batch) written {
	w := written{lastSequence: none, offsetDelta: b.LastOffsetDelta(), lastOffset: b.LastOffset(), timestamp: b.MaxTimestamp()}
	if b.BaseSequence() >= 0 {
		w.lastSequence = advance(b.BaseSequence(), b.LastOffsetDelta())
	}
	return w
}

// advance adds to a sequence, which wraps from the greatest int32 to 0.
func advance(sequence, by int32) int32 { return (sequence + by) & math.MaxInt32 }

func (p *producer) last() written {
	if p.count == 0 {
		return written{lastSequence: none, lastOffset: none}
	}
	return p.recent[p.count-1]
}

func (p *producer) remember(w written) {
	if p.count == batchesKept {
		copy(p.recent[:], p.recent[1:])
		p.count--
	}
	p.recent[p.count] = w
	p.count++
}

// enter returns the producer, made if need be, in the given epoch.
func (s *State) enter(id int64, epoch int16) *producer {
	p := s.producers[id]
	if p == nil {
		if s.producers == nil {
			s.producers = map[int64]*producer{}
		}
		p = &producer{id: id, coordinatorEpoch: none, transactionStart: none}
		s.producers[id] = p
	}
	if p.epoch != epoch {
		p.epoch, p.count, p.mayResume, p.abortedAt = epoch, 0, false, 0
	}
	return p
}

// Appended records a batch that passed Check and now has its offsets in the
// leader's log. If it aborts a transaction, aborted is that, for the index.
func (s *State) Appended(b batch.Batch, options AppendOptions) (aborted *Aborted, err error) {
	if b.IsControl() {
		return s.appendedMarker(b, options)
	}
	if b.IsTransactional() {
		delete(s.verifications, incarnationOf(b))
	}
	return s.record(b, options.Now)
}

func (s *State) appendedMarker(b batch.Batch, options AppendOptions) (*Aborted, error) {
	marker, err := b.Marker()
	if err != nil || b.ProducerID() < 0 {
		return nil, err
	}
	known := s.producers[b.ProducerID()]
	repeated := known.hasHad(marker, options.Ending)
	aborted, err := s.record(b, options.Now)
	switch p := s.producers[b.ProducerID()]; {
	case repeated: // the next transaction's guard may be out already
	case options.TransactionV2: // and so it may here, since the marker bears the next transaction's epoch
		p.abortedAt = 0
	default:
		delete(s.verifications, incarnationOf(b))
		p.ending, p.mayResume = max(p.ending, options.Ending), p.mayResume || known == nil
	}
	return aborted, err
}

// Replay is Appended for a batch that a leader has already accepted: on a
// follower and in recovery. Of all but control batches, the header is enough.
func (s *State) Replay(b batch.Batch, now time.Time) (aborted *Aborted, err error) {
	s.verifications = nil // they date from an earlier leadership
	return s.record(b, now)
}

func (s *State) record(b batch.Batch, now time.Time) (aborted *Aborted, err error) {
	id := b.ProducerID()
	if id < 0 {
		return nil, nil
	}
	// Kafka's cleaner empties a spent marker that alone tells its producer's epoch.
	spent := b.IsControl() && b.RecordCount() == 0
	var marker batch.Marker
	if b.IsControl() && !spent {
		if marker, err = b.Marker(); err != nil {
			return nil, err
		}
	}
	known := s.producers[id]
	sameEpoch := known == nil || known.epoch == b.ProducerEpoch()
	p := s.enter(id, b.ProducerEpoch())
	defer s.touch(p)
	p.lastTimestamp, p.lastSeen = b.MaxTimestamp(), now.UnixMilli()
	if spent {
		return nil, nil
	}
	if b.IsControl() {
		if !marker.Commit && sameEpoch {
			p.abortedAt = now.UnixNano()
		}
		if marker.CoordinatorEpoch != p.coordinatorEpoch {
			p.ending = 0
		}
		return s.end(p, marker, b.BaseOffset()), nil
	}
	p.remember(describe(b))
	if b.IsTransactional() && p.transactionStart == none {
		p.transactionStart = b.BaseOffset()
		s.transactions.begin(p.transactionStart)
	}
	return nil, nil
}

// Expire forgets producers and guards that have been idle for that long.
func (s *State) Expire(now time.Time, idle time.Duration) {
	cutoff := now.UnixMilli() - idle.Milliseconds()
	for _, p := range s.producers {
		if p.transactionStart == none && p.lastSeen <= cutoff {
			s.forget(p)
		}
	}
	maps.DeleteFunc(s.verifications, func(_ incarnation, v verification) bool { return v.lastSeen <= cutoff })
	if len(s.producers) == 0 {
		s.producers = nil // a map never shrinks
	}
}

// Describe lists the producers by id.
func (s *State) Describe() []ProducerInfo {
	infos := make([]ProducerInfo, 0, len(s.producers))
	for id, p := range s.producers {
		infos = append(infos, ProducerInfo{
			ID: id, Epoch: p.epoch, LastSequence: p.last().lastSequence, LastTimestamp: p.lastTimestamp,
			CoordinatorEpoch: p.coordinatorEpoch, TransactionStart: p.transactionStart,
		})
	}
	slices.SortFunc(infos, func(a, b ProducerInfo) int { return cmp.Compare(a.ID, b.ID) })
	return infos
}

// Needs reports whether compaction must keep b, even emptied, because a replica
// that replays the log learns a live producer's sequence or epoch from it alone.
// The header is enough.
func (s *State) Needs(b batch.Batch) bool {
	p := s.producers[b.ProducerID()]
	switch {
	case p == nil:
		return false
	case p.count > 0:
		return b.LastOffset() == p.last().lastOffset
	}
	return b.IsControl() && b.ProducerEpoch() == p.epoch
}

// ProducerInfo is what a log knows of one producer. Whatever is unknown is -1.
type ProducerInfo struct {
	ID               int64
	Epoch            int16
	LastSequence     int32
	LastTimestamp    int64
	CoordinatorEpoch int32
	// TransactionStart is the first offset of the open transaction.
	TransactionStart int64
}
