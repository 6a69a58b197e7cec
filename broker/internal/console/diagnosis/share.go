package diagnosis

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
	case unowned:
		return found(Warning, "No member is assigned "+all, "The group read there before, and records wait. Its members no longer subscribe to that topic; if that is intended, delete those offsets.")
	case stalled:
		findings := found(Problem, "Stuck on "+all, "Offset %d of %s has been unfinished for %v, and %d records wait. A consumer holds it and does not acknowledge it, "+
			"or its dead letter cannot be written. Delivery stops share.partition.max.record.locks records after it.", p.Committed, p.name(), w.waited(p), p.Lag())
		findings[0].Record = &p
		return findings
	}
	return nil
}
