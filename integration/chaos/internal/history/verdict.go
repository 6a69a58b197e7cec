package history

import (
	"cmp"
	"maps"
	"slices"
)

// Anomalies returns what is wrong with the history so far, whatever follows.
func (c *Checker) Anomalies() []Anomaly {
	readers := map[Partition][]stream{}
	for _, key := range slices.SortedFunc(maps.Keys(c.readers), func(a, b stream) int { return cmp.Compare(a.name, b.name) }) {
		readers[key.Partition] = append(readers[key.Partition], key)
	}
	for _, r := range c.records {
		if r.seen && r.refused() {
			c.report(AbortedRead, "%s was read at %s, though it was refused or aborted", r.id, r.place)
		}
		if !r.owed() {
			continue
		}
		for _, key := range readers[r.Partition] {
			if p := c.readers[key]; r.offset < p.last() && !p.has(r.offset) {
				c.missed(r, key.name)
			}
		}
	}
	return c.anomalies
}

// Forget drops what a reader has read, once Anomalies has judged it.
func (c *Checker) Forget(reader string) {
	maps.DeleteFunc(c.readers, func(key stream, _ *progress) bool { return key.name == reader })
}

// Final is Anomalies for a history that has ended. After the last write, the
// copying group's positions were asked for, and the reader read every topic to its end.
func (c *Checker) Final(reader, copyingGroup string) []Anomaly {
	for _, r := range c.records {
		if r.owed() && !c.readers[stream{reader, r.Partition}].has(r.offset) {
			c.missed(r, reader)
		}
		o := c.offsets[stream{copyingGroup, r.Partition}]
		if o == nil || !r.seen {
			continue
		}
		if consumed := r.offset < o.latest; consumed && r.copy == nil {
			c.report(Torn, "%s has passed %s, which has no copy", copyingGroup, r.place)
		} else if !consumed && r.copy != nil {
			c.report(Torn, "%s copied %s, but %s has not passed it", r.copy.txn.name, r.place, copyingGroup)
		}
	}
	return c.Anomalies()
}

func (r *record) refused() bool {
	return r.outcome == Failed || r.txn != nil && r.txn.outcome == Failed
}

// owed says whether every reader must get the record.
func (r *record) owed() bool {
	if r.refused() {
		return false
	}
	return r.seen || r.outcome == OK && (r.txn == nil || r.txn.outcome == OK || r.txn.seen)
}

func (c *Checker) missed(r *record, reader string) {
	if r.txn != nil && r.txn.seen && !r.seen {
		c.report(Torn, "%s did not get %s at %s, though others of %s were read", reader, r.id, r.place, r.txn.name)
	} else {
		c.report(Lost, "%s did not get %s at %s", reader, r.id, r.place)
	}
}
