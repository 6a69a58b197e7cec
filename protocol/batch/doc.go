// Package batch reads, checks and builds Kafka's record batches (format 2) in
// the bytes in which they travel and are stored.
//
// # Invariants
//
//   - No bytes, from a client or a disk, make Next, Check, Records or Marker
//     panic or allocate without bound.
//   - A batch that passed Check has as many well-formed records as its header
//     says, at consecutive offsets, and its true greatest timestamp.
//   - The base offset and the leader epoch lie outside the checksum. Every
//     other change renews it.
//
// Errors wrap this package's sentinels and carry no wire codes.
package batch
