package delivery

import "time"

// loadMax bounds the window however large a batch is, and so the ranges that one snapshot must hold.
const loadMax = 20_000

// A Batch is the offsets of one batch in the log.
type Batch struct {
	First, Last int64
	// Void is set if it has nothing to deliver: it is a marker, or empty, or aborted.
	Void bool
}

// An Ask is a member's request for records.
type Ask struct {
	Member     string
	MaxRecords int64
	// Exact makes MaxRecords a limit. Otherwise it is rounded up to the end of a batch.
	Exact bool
	// BatchSize, if positive, starts a new range at the first batch after that many records.
	BatchSize int64
}

// Next returns the lowest offset that may be handed out, if the window leaves one.
func (p *Partition) Next(rules Rules) (offset int64, ok bool) {
	for i := range p.spans {
		if p.spans[i].State == Available {
			return p.spans[i].First, true
		}
	}
	return p.end, p.load() < min(rules.Window, loadMax)
}

// load is how much of the window is in use. Offsets that had no record take none of it.
func (p *Partition) load() (offsets int64) {
	for i := range p.spans {
		if s := &p.spans[i]; s.Count > 0 || !s.State.IsFinished() {
			offsets += s.Len()
		}
	}
	return offsets
}

// Trim gives up the available offsets below the log's start. Those that are held can still be acknowledged.
func (p *Partition) Trim(logStart int64) {
	if logStart > p.start {
		a := acquisition{Partition: p}
		a.void(p.start, logStart-1)
		for _, edit := range a.edits {
			p.tally.Deleted += edit.Len()
		}
		p.replace(a.edits, isStored)
	}
}

// Acquire hands out available records. The batches are all that the log has from the
// offset that Next gave up to their end, so the offsets between them have no record.
func (p *Partition) Acquire(ask Ask, from int64, batches []Batch, rules Rules, now time.Time) []Range {
	a := acquisition{Partition: p, Ask: ask, rules: rules, until: now.Add(rules.LockDuration), used: p.load()}
	for _, b := range batches {
		if b.Last < from {
			continue
		}
		a.void(from, b.First-1)
		from = max(from, b.First)
		if b.Void {
			a.void(from, b.Last)
		} else if a.taken >= ask.MaxRecords || !a.takeFrom(b, from) {
			break
		}
		from = b.Last + 1
	}
	p.replace(a.edits, isStored)
	return a.acquired
}

// An acquisition gathers the edits of one call, so that the spans are rewritten once.
type acquisition struct {
	*Partition
	Ask
	rules       Rules
	until       time.Time
	used, taken int64
	edits       []span
	acquired    []Range
}

func (a *acquisition) void(first, last int64) {
	if first > last {
		return
	}
	for s := range a.between(first, last) {
		if s.State == Available {
			a.edits = append(a.edits, s.becomes(Archived))
		}
	}
}

// takeFrom reports whether it took all that the batch has available, and may go on to the next.
func (a *acquisition) takeFrom(b Batch, from int64) bool {
	startsBatch := true
	for s := range a.between(from, b.Last) {
		if s.State != Available {
			continue
		}
		n := a.room(s)
		limit, suspect := a.suspectLimit(s, b)
		if suspect {
			n = min(n, limit)
		}
		if n <= 0 || suspect && a.taken > 0 {
			return false
		}
		whole := n == s.Len()
		s.Last = s.First + n - 1
		a.take(s, startsBatch)
		startsBatch = false
		if suspect || !whole {
			return false
		}
	}
	return true
}

// room returns how many offsets of an available span fit the request and the window.
func (a *acquisition) room(s span) int64 {
	n := s.Len()
	if a.Exact {
		n = min(n, a.MaxRecords-a.taken)
	}
	switch {
	case s.First < a.end:
		return n
	case a.Exact || a.used >= a.rules.Window:
		n = min(n, a.rules.Window-a.used)
	}
	return min(n, loadMax-a.used)
}

// suspectLimit keeps one bad record from taking its batch down. Records that have
// failed often go out in ever smaller parts and with no others, and the last time alone.
func (a *acquisition) suspectLimit(s span, b Batch) (limit int64, suspect bool) {
	threshold := max(2, (a.rules.DeliveryLimit+1)/2)
	switch {
	case s.Count < threshold:
		return 0, false
	case s.Count >= a.rules.DeliveryLimit-1:
		return 1, true
	}
	return max(1, (b.Last-b.First+1)>>(s.Count-threshold+1)), true
}

func (a *acquisition) take(s span, startsBatch bool) {
	if s.First >= a.end {
		a.used += s.Len()
	}
	if s.Count > 0 {
		a.tally.Redelivered += s.Len()
	}
	a.taken, a.tally.Delivered = a.taken+s.Len(), a.tally.Delivered+s.Len()
	s.State, s.Count, s.holder, s.until = Acquired, s.Count+1, a.Member, a.until
	a.edits = append(a.edits, s)
	if n := len(a.acquired) - 1; n >= 0 && startsBatch && !a.Exact && a.BatchSize > 0 && a.acquired[n].Len() >= a.BatchSize {
		a.acquired = append(a.acquired, s.Range)
	} else {
		a.acquired = appendRange(a.acquired, s.Range)
	}
}

// TakeBack undoes an Acquire whose records were never sent, so that the delivery does not count.
func (p *Partition) TakeBack(member string, acquired []Range) {
	var edits []span
	for _, r := range acquired {
		for s := range p.between(r.First, r.Last) {
			if s.State == Acquired && s.holder == member && s.Count == r.Count {
				s.Count--
				edits = append(edits, s.becomes(Available))
			}
		}
	}
	p.replace(edits, func(span) bool { return false })
}
