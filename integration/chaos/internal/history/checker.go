package history

import (
	"fmt"
	"slices"
)

// maxAnomalies is enough to see a pattern.
const maxAnomalies = 50

// A Checker takes a history as it grows.
type Checker struct {
	records   []*record // as they were sent
	byID      map[ID]*record
	byPlace   map[place]*record
	txns      map[string]*txn
	readers   map[stream]*progress
	offsets   map[stream]*offsets
	jobs      map[place]*job
	anomalies []Anomaly
}

type place struct {
	Partition
	offset int64
}

func (p place) String() string { return fmt.Sprintf("%s@%d", p.Partition, p.offset) }

// A stream is a partition as one reader or group sees it.
type stream struct {
	name string
	Partition
}

type record struct {
	id, source ID
	place      // its offset is -1 until an acknowledgement or a read tells
	outcome    Outcome
	txn        *txn
	seen       bool
	// copy is the first copy of this record that was read.
	copy *record
}

type txn struct {
	name    string
	outcome Outcome // "" while it is open
	seen    bool
	commits []Event
}

// progress is what a reader of a whole topic has had of one partition.
type progress struct {
	offsets []int64 // rising
	numbers map[string]int64
}

// NewChecker returns the checker of an empty history.
func NewChecker() *Checker {
	return &Checker{
		byID: map[ID]*record{}, byPlace: map[place]*record{}, txns: map[string]*txn{},
		readers: map[stream]*progress{}, offsets: map[stream]*offsets{}, jobs: map[place]*job{},
	}
}

// Add takes the next event.
func (c *Checker) Add(e Event) {
	switch e.Call {
	case Write:
		c.write(e)
	case End:
		c.end(e)
	case Read:
		if e.Outcome == OK {
			c.read(e)
		}
	case Deliver, Accept, DeadLetter:
		c.queue(e)
	case Commit:
		c.commit(e)
	case Position:
		if e.Outcome == OK {
			c.position(e)
		}
	}
}

func (c *Checker) report(kind Kind, format string, args ...any) {
	if len(c.anomalies) < maxAnomalies {
		if anomaly := (Anomaly{kind, fmt.Sprintf(format, args...)}); !slices.Contains(c.anomalies, anomaly) {
			c.anomalies = append(c.anomalies, anomaly)
		}
	}
}

func (c *Checker) txn(name string) *txn {
	if name != "" && c.txns[name] == nil {
		c.txns[name] = &txn{name: name}
	}
	return c.txns[name]
}

func (c *Checker) write(e Event) {
	if e.Outcome == Begun {
		r := &record{id: e.ID, source: e.Source, place: place{e.Partition, -1}, txn: c.txn(e.Txn)}
		c.records, c.byID[e.ID] = append(c.records, r), r
	}
	r := c.byID[e.ID]
	r.outcome = e.Outcome
	if e.Outcome == OK {
		c.settle(r, place{e.Partition, e.Offset})
	}
}

// settle holds each record to one place, and each place to one record.
func (c *Checker) settle(r *record, at place) {
	if other := c.byPlace[at]; other != nil && other != r {
		c.report(Lost, "%s was at %s, where %s is now", other.id, at, r.id)
	}
	if r.Partition != at.Partition || r.offset >= 0 && r.offset != at.offset {
		c.report(Duplicated, "%s is at %s and at %s", r.id, r.place, at)
		return
	}
	r.place, c.byPlace[at] = at, r
}

func (c *Checker) end(e Event) {
	t := c.txn(e.Txn)
	t.outcome = e.Outcome
	if e.Outcome == Begun {
		return
	}
	for _, commit := range t.commits {
		commit.At, commit.Outcome, commit.Txn = e.At, e.Outcome, ""
		c.commit(commit)
	}
	t.commits = nil
}

func (c *Checker) read(e Event) {
	at := place{e.Partition, e.Offset}
	r := c.byID[e.ID]
	if r == nil {
		c.report(Phantom, "%s read %s at %s, which nobody sent", e.Client, e.ID, at)
		return
	}
	c.settle(r, at)
	r.seen = true
	if r.txn != nil {
		r.txn.seen = true
		if r.txn.outcome == "" {
			c.report(AbortedRead, "%s read %s at %s while %s was open", e.Client, r.id, at, r.txn.name)
		}
	}
	if source := c.byID[r.source]; source != nil {
		if source.copy == nil {
			source.copy = r
		} else if first := source.copy; first != r {
			c.report(Duplicated, "%s was copied to %s by %s and to %s by %s", source.id, first.place, first.txn.name, at, r.txn.name)
		}
	}
	// A group's member may be sent back to the group's offset.
	if e.Group == "" {
		c.advance(e)
	}
}

func (c *Checker) advance(e Event) {
	key := stream{e.Client, e.Partition}
	if c.readers[key] == nil {
		c.readers[key] = &progress{numbers: map[string]int64{}}
	}
	p := c.readers[key]
	if last := p.last(); e.Offset <= last {
		c.report(Reordered, "%s read offset %d of %s after %d", e.Client, e.Offset, e.Partition, last)
		return
	}
	if before, known := p.numbers[e.ID.Writer]; known && e.ID.Number < before {
		c.report(Reordered, "%s is at %s@%d, after its writer's #%d", e.ID, e.Partition, e.Offset, before)
	}
	p.offsets, p.numbers[e.ID.Writer] = append(p.offsets, e.Offset), e.ID.Number
}

func (p *progress) last() int64 {
	if p == nil || len(p.offsets) == 0 {
		return -1
	}
	return p.offsets[len(p.offsets)-1]
}

func (p *progress) has(offset int64) bool {
	if p == nil {
		return false
	}
	_, found := slices.BinarySearch(p.offsets, offset)
	return found
}
