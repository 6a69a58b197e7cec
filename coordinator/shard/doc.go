// Package shard runs a state machine on each partition of an internal topic
// that this broker leads. Groups and transactions share it.
//
// # Invariants
//
//   - A machine's durable state is what replaying its partition's log gives:
//     records are appended first and replayed after.
//   - A shard serves only once it has loaded to the end of the log and that end
//     is committed, and only in the leader epoch that it loaded in.
//   - No caller learns anything from a machine before all that the shard had
//     written by then is committed.
//   - When a write may or may not have taken effect, the machine is thrown away
//     and loaded again. There is no rollback.
//   - Assign and Tell never wait for a shard, whose lock a stalled append holds.
//   - An idle shard has no goroutine, and no timer unless its machine asks for one.
//
// # Concurrency
//
// A Runtime is safe for concurrent use. It calls a machine, and the callbacks of
// its decisions, only under that shard's lock, so they must not block or call
// back into the Runtime.
package shard
