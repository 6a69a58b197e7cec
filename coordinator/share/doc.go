// Package share hands the records of the partitions that this broker leads to
// share consumers (KIP-932). It drives the rules in delivery, and keeps their
// state through store. A group's members are in members.
//
// # Invariants
//
//   - An acknowledgement succeeds only once the state that it led to is committed.
//   - No record leaves before a write that began after its request arrived has
//     committed. So neither a deposed leader nor a copy from before a reset
//     delivers, and where a group starts is stored before it is served.
//   - A record that needs a dead letter is finished only once that is written.
//   - A partition's error is one that the Java client's poll survives, unless the ACLs refuse.
//   - A Server with no session, lock or unstored change has no goroutine and no timer.
//
// # Concurrency
//
// A Server is safe for concurrent use, and a Client belongs to one connection.
// A session serves one request at a time. A queue's lock is taken before the Server's.
package share
