package history

import "time"

// A job is what became of one record in the share group.
type job struct {
	// confirmed is when an accept first succeeded, or 0.
	confirmed time.Duration
	// mayBeAccepted is set by an accept that did not fail.
	mayBeAccepted, lettered bool
}

func (c *Checker) queue(e Event) {
	at := place{e.Partition, e.Offset}
	if c.jobs[at] == nil {
		c.jobs[at] = new(job)
	}
	j := c.jobs[at]
	switch {
	case e.Call == Deliver:
		c.read(e)
		if j.confirmed > 0 && e.Asked > j.confirmed {
			c.report(Redelivered, "%s got %s in a fetch from %v, though its accept was confirmed at %v", e.Client, at, e.Asked, j.confirmed)
		}
	case e.Call == DeadLetter:
		c.read(e)
		j.lettered = true
	case e.Outcome == OK && j.confirmed == 0:
		j.confirmed, j.mayBeAccepted = e.At, true
	case e.Outcome == Unknown:
		j.mayBeAccepted = true
	}
}

// Drained is for a history in which the share group has finished a topic, and all of its dead letters have been read.
func (c *Checker) Drained(topic string) []Anomaly {
	for _, r := range c.records {
		if j := c.jobs[r.place]; r.Topic == topic && r.owed() && (j == nil || !j.mayBeAccepted && !j.lettered) {
			c.report(Lost, "%s at %s was neither accepted nor dead-lettered", r.id, r.place)
		}
	}
	return c.anomalies
}
