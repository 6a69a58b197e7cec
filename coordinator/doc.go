// Package coordinator serves groups, their offsets and transactions, as state
// machines over the partitions of internal topics.
//
// # Invariants
//
//   - An id is coordinated by the leader of the partition that it hashes to.
//   - A reply shows only what that partition has committed, so it holds for
//     whichever broker leads it next.
//   - A transaction whose outcome is recorded is finished by any successor.
//   - A topic counts as deleted only by an image that is no older than the one
//     under which an offset or a transaction came to refer to it.
//   - Every error carries the Kafka code that a client expects.
//
// # Concurrency
//
// A Coordinator is safe for concurrent use, except that Apply takes one image
// at a time. Calls may block until their context ends.
package coordinator
