// Package tier keeps the older segments of logs in an object store, and serves reads from there.
//
// The bucket is its own catalogue: an object's key says which records it holds. A copy
// belongs to a log if its last record has the leader epoch that the log has at that offset.
// Two logs that agree on that agree on all before it, so nobody need be fenced from copying.
//
// # Invariants
//
//   - An object is never changed. A copy counts once both of its objects are listed, at their sizes.
//   - Only records below the last stable offset are copied.
//   - A replica deletes a local segment only when it has itself just listed copies of all its records,
//     and has committed all that they hold.
//   - A whole copy is deleted only below the log's start, once every live replica and the
//     bucket know that start, and never by a leader older than the one that made it.
//   - A topic's objects are deleted only where the metadata says that the topic was, or that its owner asked for it.
//   - A replica that may have lost its disk does not lead from offset 0 until it has looked in the bucket.
//   - Nothing is copied or deleted while a broker of another cluster may be using the same folders.
//   - A consumer's read never waits for the store, and a download outlives the read that began it.
//   - What is missing or damaged is an error, never a gap. A list that is not loaded is not an empty one.
//
// # Concurrency
//
// All is safe for concurrent use, but only one goroutine at a time may call a Replica's Tend.
// An Owner is called under none of this package's locks.
package tier
