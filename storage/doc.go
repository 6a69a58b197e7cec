// Package storage keeps each partition as a run of segment files, in Kafka's formats.
//
// # Invariants
//
//   - Offsets increase; compaction may leave gaps.
//   - A batch is visible whole or not at all.
//   - Nothing is written to a directory before Bind, and nothing is deleted
//     from a log before OpenLog has given it its topic's settings.
//   - An I/O error takes its directory, and no other, out of use until the next start.
//   - An idle log has no goroutine, timer or open file.
//
// # Concurrency and crashes
//
// A Store and its Logs are safe for concurrent use, but calls of OpenLog and
// DeleteLog for one partition must not overlap. Every appended batch survives
// kill -9, and those appended before a successful Sync survive power loss.
package storage
