package storage

import (
	"slices"
	"time"

	"sazava/storage/internal/segment"
)

const (
	// trustPeriod is how long records that were appended or checked are sent unchecked: at least once that, and at most twice.
	trustPeriod = 2 * time.Minute
	// checkedRunsMax covers as many readers in different places. With more, some records are checked twice.
	checkedRunsMax = 32
)

// checked tells which records may be sent without being read first.
type checked struct {
	// freshFrom is the first offset that was appended lately, and nextFreshFrom takes its place at the next turn.
	freshFrom, nextFreshFrom int64
	turnedAt                 time.Time
	// runs are the older offsets that were checked since the last turn. The one that grew last is last.
	runs []run
}

type run struct{ from, to int64 }

func (c *checked) covers(from, to int64) bool {
	to = min(to, c.freshFrom)
	return from >= c.freshFrom || slices.ContainsFunc(c.runs, func(r run) bool { return r.from <= from && to <= r.to })
}

func (c *checked) add(from, to int64) {
	c.runs = slices.DeleteFunc(c.runs, func(r run) bool {
		touches := r.from <= to && from <= r.to
		if touches {
			from, to = min(from, r.from), max(to, r.to)
		}
		return touches
	})
	if len(c.runs) == checkedRunsMax {
		c.runs = slices.Delete(c.runs, 0, 1)
	}
	c.runs = append(c.runs, run{from, to})
}

// age also takes a turn if the clock has been set back.
func (c *checked) age(end int64, now time.Time) {
	if c.turnedAt.IsZero() {
		c.turnedAt = now
	} else if now.Sub(c.turnedAt).Abs() >= trustPeriod {
		*c = checked{freshFrom: c.nextFreshFrom, nextFreshFrom: end, turnedAt: now}
	}
}

// checkOnce reads the batches that a plan has found, unless they are fresh or were checked lately.
func (l *Log) checkOnce(p *readPlan) (err error) {
	// A gap before the first batch is looked into even among fresh records, since a reader would skip it.
	found := p.to.Position > p.from.Position
	if p.offset >= p.freshFrom && found && p.knowsFrom && p.to.Offset != p.limit {
		if p.from, err = p.segment.MarkAt(p.from.Position); err != nil {
			return err
		}
	}
	if p.offset >= p.freshFrom && found && p.from.Offset <= p.offset {
		return nil
	}
	l.mu.Lock()
	covered, history := found && p.from.Offset <= p.offset && l.damage.checked.covers(p.offset, p.to.Offset), l.historyLocked()
	l.mu.Unlock()
	if covered {
		return nil
	}
	from := p.from
	if !found || from.Offset != p.offset { // the search may have passed over a batch whose offset has fallen
		if from, err = p.segment.Before(p.offset); err != nil {
			return err
		}
	}
	met, err := p.segment.Check(from, max(p.from.Position, p.to.Position), history, nil)
	if err != nil || !found {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.damage.emptiedBelow = max(l.damage.emptiedBelow, met.EmptiedBelow)
	if l.generation == p.generation {
		l.damage.checked.add(p.offset, p.to.Offset)
	}
	return nil
}

// avoidHoles ends a plan before the next hole, or fails if it starts in one.
func (p *readPlan) avoidHoles() error {
	for _, h := range p.segment.Holes {
		if h.Holds(p.offset) {
			return h.Err()
		}
		if p.offset < h.From && h.From <= p.limit {
			p.to, p.knowsTo = segment.Mark{Offset: h.From, Position: h.Position}, true
			break
		}
	}
	return nil
}

// Distrust has every record that the log now holds checked before it is read, however fresh.
func (l *Log) Distrust() {
	l.mu.Lock()
	defer l.mu.Unlock()
	c, end := &l.damage.checked, l.active().Next
	c.freshFrom, c.nextFreshFrom, c.runs = end, end, nil
}

// age lets the trust in records that were appended or checked run out.
func (l *Log) age(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.damage.checked.age(l.active().Next, now)
}
