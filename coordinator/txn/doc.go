// Package txn is the transaction coordinator's state machine, over one
// partition of __transaction_state.
//
// # Invariants
//
//   - Nothing here does I/O or reads a clock. Only Replay changes a transaction.
//   - Each record holds the whole state of its id, so compaction loses nothing.
//   - A prepare record fixes the outcome. Markers are asked for only once it is
//     committed, and again by every machine that loads it; completion is written
//     only once all of them are replicated.
//   - Whenever the coordinator aborts on its own, the epoch rises, so that the
//     markers fence the producer on every partition.
//   - No producer is given the highest epoch, which is kept for those markers.
package txn
