// Package streams is the kind of group that Kafka Streams forms with group.protocol=streams
// (KIP-1071). Members say what their topology is, and the broker assigns them its tasks.
//
// # Invariants
//
//   - Nothing here reads a clock, does I/O or depends on the order of a map.
//   - What is stored changes only by replay, and a request that fails changes nothing.
//   - A task is active on one member at most. It passes on only once that member
//     has given it up or has been removed.
//   - No process is given a task that it still has, in any role, on another thread.
//   - A commit from an earlier epoch is accepted only for tasks that its member has had ever since.
//   - Members are told that topics are missing or wrong only by an image that is known to be current.
//   - A group keeps its topology until it is deleted or turns into a classic group.
//
// # Concurrency
//
// ReadHeartbeat needs no lock. All else runs inside the Decide or Replay of a group.Machine.
package streams
