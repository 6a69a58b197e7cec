// Package cleaner compacts the sealed, committed segments of a log.
//
// A pass reads them twice. The survey finds the offset of each key's newest
// record, by sorting hashes of the keys in a fixed buffer and on disk once that
// is full. The rewrite copies what survives into staged segments, which the log
// swaps in a group at a time. Time is so in step with the log's size, however
// many keys it has.
//
// # Invariants
//
//   - Offsets, timestamps and the order of records never change.
//   - Groups are swapped oldest first, so after any of them, no tombstone has
//     gone before the values that it hides, and no marker before its transaction.
//   - A tombstone or marker goes only after the horizon that an earlier pass
//     gave it, and only below the offset that every replica has compacted.
//   - A group keeps its first base and its last batch, if only as a header. So
//     the log's start stands still, no gap opens between segments, and a reader
//     always reaches the end.
//   - A pass writes only files that end in Stage, and holds no memory once it returns.
package cleaner
