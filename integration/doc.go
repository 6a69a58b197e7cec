// Package integration tests the built program from outside, with real
// processes, a real client and real faults.
//
// # Invariants
//
//   - A test knows only what a client or an operator can see: the Kafka
//     protocol, etcd's keys, the log and the files.
//   - Loads are light and paced, and nothing is required to be quick, so the
//     tests share two cores.
//
// $SAZAVA names another binary to test, such as one built with -race.
package integration
