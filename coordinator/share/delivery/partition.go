package delivery

import (
	"iter"
	"math"
	"sort"
	"time"
)

// Rules are the group's settings that bear on delivery.
type Rules struct {
	LockDuration  time.Duration
	DeliveryLimit int16
	// Window is how many offsets may be handed out from the oldest unfinished one on.
	Window int64
	// DeadLetters is set if a record that is given up needs a dead letter.
	DeadLetters bool
}

// A Partition is the state that the partition's leader keeps.
type Partition struct {
	// spans cover the offsets from start to below end without a gap. The first is not finished.
	start, end     int64
	spans, scratch []span
	// changed holds the ranges that TakeChanges has yet to return.
	changed []Range
	// news is set by a change that TakeNews has yet to report.
	news  bool
	tally Tally
}

// A span is a Range with what is not stored.
type span struct {
	Range
	// holder and until are set while it is Acquired.
	holder string
	until  time.Time
	// rejected tells why it is Archiving.
	rejected bool
}

// A Tally counts records by what became of them.
type Tally struct {
	Delivered, Redelivered                int64
	Accepted, Released, Rejected, Expired int64
	// Exhausted records reached the delivery limit.
	Exhausted int64
	// Deleted counts the unfinished offsets that the log's start has passed. Any markers among them count too.
	Deleted int64
}

// Load returns the state that was stored, which must have a start. Records that were held are available again.
func Load(stored Stored, rules Rules) *Partition {
	stored = Stored{Start: stored.Start}.Merge(stored)
	p := &Partition{start: stored.Start, end: stored.Start}
	for _, r := range stored.Ranges {
		if r.First > p.end {
			p.spans = append(p.spans, span{Range: Range{First: p.end, Last: r.First - 1}})
		}
		if r.State == Acquired {
			r.State = Available
		}
		p.spans, p.end = append(p.spans, span{Range: r, rejected: r.State == Archiving && r.Count < rules.DeliveryLimit}), r.Last+1
	}
	return p
}

// Start returns the offset below which all is finished.
func (p *Partition) Start() int64 { return p.start }

// TakeChanges returns what has to be stored since the last call.
func (p *Partition) TakeChanges() Stored {
	changes := Stored{Start: p.start}.Merge(Stored{Ranges: p.changed})
	p.changed = p.changed[:0]
	return changes
}

// TakeNews reports whether something that has to be stored has happened since the last call.
func (p *Partition) TakeNews() bool {
	news := p.news
	p.news = false
	return news
}

// TakeTally returns what has happened since the last call.
func (p *Partition) TakeTally() Tally {
	tally := p.tally
	p.tally = Tally{}
	return tally
}

// between yields the parts of the spans from first to last. What lies beyond them comes as one Available span.
func (p *Partition) between(first, last int64) iter.Seq[span] {
	return func(yield func(span) bool) {
		i := sort.Search(len(p.spans), func(i int) bool { return p.spans[i].Last >= first })
		for ; i < len(p.spans) && p.spans[i].First <= last; i++ {
			s := p.spans[i]
			s.First, s.Last = max(s.First, first), min(s.Last, last)
			if !yield(s) {
				return
			}
		}
		if last >= p.end {
			yield(span{Range: Range{First: max(first, p.end), Last: last}})
		}
	}
}

// replace puts edits, which ascend and leave no gap after end, in the place of what their offsets had.
// Those that keep reports are remembered for TakeChanges.
func (p *Partition) replace(edits []span, keep func(span) bool) {
	if len(edits) == 0 {
		return
	}
	next, at := p.scratch[:0], p.start
	carry := func(below int64) {
		if at < min(below, p.end) {
			for s := range p.between(at, min(below, p.end)-1) {
				next = appendSpan(next, s)
			}
		}
	}
	for _, edit := range edits {
		carry(edit.First)
		next, at = appendSpan(next, edit), edit.Last+1
		if keep(edit) {
			p.changed, p.news = appendRange(p.changed, edit.Range), true
		}
	}
	carry(math.MaxInt64)
	p.end = max(p.end, at)
	finished := 0
	for ; finished < len(next) && next[finished].State.IsFinished(); finished++ {
		p.start = next[finished].Last + 1
	}
	p.spans, p.scratch = next[:copy(next, next[finished:])], p.spans
}

func isStored(s span) bool { return s.State != Acquired }

func appendSpan(spans []span, s span) []span {
	if n := len(spans) - 1; n >= 0 {
		last := &spans[n]
		if last.State == s.State && last.Count == s.Count && last.holder == s.holder && last.until.Equal(s.until) && last.rejected == s.rejected {
			last.Last = s.Last
			return spans
		}
	}
	return append(spans, s)
}

// becomes returns s in a state in which nobody holds it.
func (s span) becomes(state State) span {
	s.State = state
	return span{Range: s.Range}
}
