package segment

// HasPendingEntries reports whether FlushIndexes has anything to write.
func (s *Segment) HasPendingEntries() bool {
	return len(s.offsets.tail)+len(s.times.tail)+len(s.aborts.tail) > 0
}
