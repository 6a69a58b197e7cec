package diagnosis

import (
	"cmp"
	"fmt"
)

// explainShared words the troubles that mean something else in a share group, and returns nil for the others.
func (w *Watch) explainShared(t trouble, p Partition, all string) []Finding {
	switch t {
	case beyondEnd:
		return found(Warning, "The start is beyond the end of "+all, "The group starts at offset %d of %s, which ends at %d. "+
			"It is moved back to the end when a consumer next fetches.", p.Committed, p.name(), p.End)
	case deleted:
		return found(Problem, "Records were deleted unfinished from "+all, "The group starts at offset %d of %s, which now starts at %d. "+
			"Consume sooner, or raise the topic's retention.", p.Committed, p.name(), p.Start)
	case neverCommitted:
		return found(Warning, "Nobody has fetched from "+all, "Members are assigned %s, and none has fetched from it in %v. "+
			"They may not be polling, or may not read the topic.", p.name(), w.waited(p))
	case neverRead:
		return found(Warning, "Nobody has fetched from "+all, "The group has no members, and %s holds %d records that its lag does not count. "+
			"Where the group starts there is settled when a member first fetches.", p.name(), p.uncommitted())
	case unowned:
		return found(Warning, "No member is assigned "+all, "Records wait there, and the group's assignment leaves that out. If it no longer reads that topic, delete its offsets.")
	case transaction, stalled:
		return w.explainSharedStall(t, p, all)
	}
	return nil
}

// explainSharedStall names no one cause: neither who holds a record nor the group's isolation is known here.
func (w *Watch) explainSharedStall(t trouble, p Partition, all string) []Finding {
	seen := fmt.Sprintf("Offset %d of %s has been the oldest unfinished one for %v, and the lag there is %d. ", p.Committed, p.name(), w.waited(p), p.Lag())
	if t == transaction {
		seen += fmt.Sprintf("A transaction is open from offset %d, which holds the group back if its share.isolation.level is read_committed. ", p.Stable)
	}
	if p.Lag() >= p.End-p.Committed {
		return found(Problem, "Nothing is being finished in "+all, "%sNo later record is finished either. The members may have died, or not be polling, or not acknowledge what they get.", seen)
	}
	findings := found(Problem, "Stuck on "+all, "%sLater records are finished. A member may be holding this one, or the members have stopped since, or its dead letter cannot be written. "+
		"Delivery stops share.partition.max.record.locks records after it.", seen)
	findings[0].Record = &p
	return findings
}

// sharedVerdict is for a group that commits nothing.
func sharedVerdict(f Finding) Finding {
	f.Detail = cmp.Or(map[string]string{
		unknownLag:  "Some partitions have records and no start yet, or a leader that did not answer.",
		upToDate:    "Every record from the group's start on is finished.",
		recordsWait: "The oldest unfinished offset has not moved since this page began to watch.",
		consuming:   "Records are being finished.",
	}[f.Title], f.Detail)
	return f
}
