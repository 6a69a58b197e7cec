// Package broker runs a Sazava node inside a Go program. It wires the other
// packages together, and translates each Kafka API into calls on them.
//
// # Invariants
//
//   - One table says which APIs are served, so exactly those are advertised.
//     Each row states the rights that its handler checks.
//   - Start returns a node that serves, or an error after undoing all it did.
//   - Produce and Fetch never wait for etcd.
//   - A node keeps nothing in globals: several can run in one process.
package broker
