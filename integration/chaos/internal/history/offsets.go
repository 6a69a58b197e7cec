package history

import (
	"slices"
	"time"
)

// offsets is what is known of a group's offset in one partition.
type offsets struct {
	// floors rise in both time and offset.
	floors []floor
	// doubtful commits had no answer, so they may yet land on top of later ones.
	doubtful []int64
	offered  int64
	latest   int64
}

// A floor says that the offset had been stored by then.
type floor struct {
	at     time.Duration
	offset int64
}

func (c *Checker) offsetsOf(group string, p Partition) *offsets {
	key := stream{group, p}
	if c.offsets[key] == nil {
		c.offsets[key] = new(offsets)
	}
	return c.offsets[key]
}

func (c *Checker) commit(e Event) {
	o := c.offsetsOf(e.Group, e.Partition)
	o.offered = max(o.offered, e.Offset)
	switch {
	case e.Txn != "":
		t := c.txn(e.Txn)
		t.commits = append(t.commits, e)
	case e.Outcome == OK:
		o.raise(e)
	case e.Outcome == Unknown:
		o.doubtful = append(o.doubtful, e.Offset)
	}
}

func (o *offsets) raise(e Event) {
	if len(o.floors) == 0 || e.Offset > o.floors[len(o.floors)-1].offset {
		o.floors = append(o.floors, floor{e.At, e.Offset})
	}
}

func (c *Checker) position(e Event) {
	o := c.offsetsOf(e.Group, e.Partition)
	if e.Offset > o.offered {
		c.report(Phantom, "%s is at %d in %s, which nobody committed", e.Group, e.Offset, e.Partition)
	}
	for _, f := range slices.Backward(o.floors) {
		if f.at < e.Asked {
			if e.Offset < f.offset && !slices.Contains(o.doubtful, e.Offset) {
				c.report(Rewound, "%s is at %d in %s at %s, but was at %d at %s", e.Group, e.Offset, e.Partition, e.At, f.offset, f.at)
			}
			break
		}
	}
	o.latest = e.Offset
	o.raise(e)
}
