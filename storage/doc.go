// Package storage keeps each partition as a run of segment files, in Kafka's formats.
// A Store is a broker's log directories. The files named log_*.go make up a Log.
//
// # Invariants
//
//   - Offsets increase; compaction may leave gaps.
//   - A batch is visible whole or not at all.
//   - Indexes, epoch history and producer state can be rebuilt from the segments.
//   - After an I/O error the Log refuses all work, since the kernel may have
//     dropped the pages. Only a lack of space or of descriptors passes.
//   - Damage never cuts a sound batch or lowers the log's end. It leaves a hole,
//     which reads stop at until the owner, who knows the other replicas, calls Patch.
//   - Records that are not fresh are checked before they are read.
//   - A follower's own clock deletes nothing.
//   - An end offset is one past the last record, and Start <= LastStable <= HighWatermark <= End.
//   - Start is below the first segment only after Offload or RestartAbove. A crash never raises it to that segment.
//   - Nothing is written to a directory before Bind, and nothing is deleted
//     from a log before OpenLog has given it its topic's settings.
//   - An I/O error takes its directory, and no other, out of use until the next start.
//   - An idle log has no goroutine, timer or open file.
//
// # Concurrency and crashes
//
// A Store and its Logs are safe for concurrent use, but calls of OpenLog and
// DeleteLog for one partition must not overlap. A Log's locks are taken in the order
// syncing, writing, mu. No I/O happens under mu, and no fsync under writing except to
// cut, rewrite or close a log, or to make room in the journal. The batches below
// Offsets.Synced survive power loss. The others survive kill -9, unless they were
// replicated or appended with AwaitsSync: those may wait in memory.
package storage
