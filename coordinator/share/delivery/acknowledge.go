package delivery

import (
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

// The types of acknowledgement, as the protocol numbers them.
const (
	// Gap says that the client found no record at the offset.
	Gap int8 = iota
	Accept
	Release
	Reject
	Renew
)

// An Acknowledgement has one type for all of its offsets, or one for each.
type Acknowledgement struct {
	First, Last int64
	Types       []int8
}

// Check refuses acknowledgements that are wrong whatever the state, and reports whether any renews.
func Check(acks []Acknowledgement) (renews bool, err error) {
	previous := int64(-1)
	for _, ack := range acks {
		switch {
		case ack.First < 0 || ack.Last < ack.First:
			return false, kafkaerr.New(kerr.InvalidRequest, "%d to %d is not a range of offsets", ack.First, ack.Last)
		case ack.First <= previous:
			return false, kafkaerr.New(kerr.InvalidRequest, "the acknowledgement from %d overlaps or precedes the one before it", ack.First)
		case len(ack.Types) != 1 && int64(len(ack.Types))-1 != ack.Last-ack.First:
			return false, kafkaerr.New(kerr.InvalidRequest, "offsets %d to %d have %d types of acknowledgement", ack.First, ack.Last, len(ack.Types))
		}
		for _, kind := range ack.Types {
			if kind < Gap || kind > Renew {
				return false, kafkaerr.New(kerr.InvalidRequest, "%d is not a type of acknowledgement", kind)
			}
			renews = renews || kind == Renew
		}
		previous = ack.Last
	}
	return renews, nil
}

// A run is offsets that are acknowledged alike.
type run struct {
	first, last int64
	kind        int8
}

func runsOf(acks []Acknowledgement) iter.Seq[run] {
	return func(yield func(run) bool) {
		for _, ack := range acks {
			r := run{ack.First, ack.Last, ack.Types[0]}
			for i, kind := range ack.Types {
				if at := ack.First + int64(i); kind != r.kind {
					if !yield(run{r.first, at - 1, r.kind}) {
						return
					}
					r.first, r.kind = at, kind
				}
			}
			if !yield(r) {
				return
			}
		}
	}
}

// Acknowledge applies acknowledgements that have passed Check. Offsets below the start are passed over.
func (p *Partition) Acknowledge(member string, acks []Acknowledgement, rules Rules, now time.Time) error {
	var edits []span
	tally := p.tally
	for r := range runsOf(acks) {
		if r.last >= p.end {
			return kafkaerr.New(kerr.InvalidRequest, "offset %d has not been handed out", r.last)
		}
		for s := range p.between(r.first, r.last) {
			if s.State != Acquired || s.holder != member {
				return kafkaerr.New(kerr.InvalidRecordState, "this member does not hold offset %d: its lock has run out, or it has been acknowledged", s.First)
			}
			edits = append(edits, acknowledged(s, r.kind, rules, now, &tally))
		}
	}
	p.tally = tally
	p.replace(edits, isStored)
	return nil
}

func acknowledged(s span, kind int8, rules Rules, now time.Time, tally *Tally) span {
	switch kind {
	case Accept:
		tally.Accepted += s.Len()
		return s.becomes(Acknowledged)
	case Release:
		tally.Released += s.Len()
		return released(s, rules, tally)
	case Reject:
		tally.Rejected += s.Len()
		s = givenUp(s, rules)
		s.rejected = s.State == Archiving
		return s
	case Renew:
		s.until = now.Add(rules.LockDuration)
		return s
	}
	return s.becomes(Archived)
}

func released(s span, rules Rules, tally *Tally) span {
	if s.Count < rules.DeliveryLimit {
		return s.becomes(Available)
	}
	tally.Exhausted += s.Len()
	return givenUp(s, rules)
}

func givenUp(s span, rules Rules) span {
	if rules.DeadLetters {
		return s.becomes(Archiving)
	}
	return s.becomes(Archived)
}

// ReleaseAll lets go of what a member holds. The deliveries count.
func (p *Partition) ReleaseAll(member string, rules Rules) {
	p.releaseWhere(func(s *span) bool { return s.holder == member }, rules, &p.tally.Released)
}

// Expire releases the records whose locks have run out.
func (p *Partition) Expire(rules Rules, now time.Time) {
	p.releaseWhere(func(s *span) bool { return !s.until.After(now) }, rules, &p.tally.Expired)
}

func (p *Partition) releaseWhere(matches func(*span) bool, rules Rules, count *int64) {
	var edits []span
	for i := range p.spans {
		if s := &p.spans[i]; s.State == Acquired && matches(s) {
			*count += s.Len()
			edits = append(edits, released(*s, rules, &p.tally))
		}
	}
	p.replace(edits, isStored)
}

// NextExpiry returns when the first lock runs out, or zero if no record is held.
func (p *Partition) NextExpiry() (at time.Time) {
	for i := range p.spans {
		if s := &p.spans[i]; s.State == Acquired && (at.IsZero() || s.until.Before(at)) {
			at = s.until
		}
	}
	return at
}
