// Package group is the state machine of one partition of __consumer_offsets:
// its groups, under the classic protocol or that of KIP-848, and their offsets.
//
// # Invariants
//
//   - Nothing here reads a clock, does I/O or depends on the order of a map.
//   - Offsets and consumer groups change only by replay. An operation reads them
//     and queues records, so one that the log refuses leaves no trace.
//   - A classic group's record is its last completed generation. The rebalance
//     in between is soft state, as are all deadlines; members repeat it after a reload.
//   - In a consumer group a partition has at most one owner. It passes on only
//     once that member has given it up or has been removed.
//   - A parked JoinGroup or SyncGroup is answered exactly once, and with success
//     only when all records before the answer are committed.
//   - An offset counts only for the topic id that it was committed for.
//
// # Concurrency
//
// A Machine has one caller at a time. Its operations run inside Decide.
package group
