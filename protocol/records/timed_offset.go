package records

// A TimedOffset is a record's offset and timestamp. Both are -1 if there is none.
type TimedOffset struct{ Offset, Timestamp int64 }
