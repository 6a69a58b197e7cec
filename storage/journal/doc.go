// Package journal makes the small writes of all logs in a directory durable with one sync.
// An entry says which bytes belong where in which segment, so a replay leaves the
// segments as if they had been synced themselves.
//
// # Invariants
//
//   - A log hears that an entry is durable only once all earlier entries are too.
//   - Before a log cuts, rewrites or deletes a segment, it voids that segment's entries
//     durably. So the entries that count never contradict one another, or their segments.
//   - A file is retired only after the segments that it covers are synced, and the oldest
//     first. It is used again only after that is durable.
//   - Each use of a file has a random salt. Neither the entries of an earlier use, nor
//     records that a client has shaped like entries, pass for those of this one.
//   - An entry is taken only if its file has the blocks for it. Otherwise the log syncs itself.
//   - A failed sync is never tried again.
//
// # Concurrency
//
// A Journal is safe for concurrent use. Its locks are taken in the order growing, syncing, mu.
// No I/O happens under mu.
package journal
