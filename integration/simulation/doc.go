// Package simulation runs the rules and drivers of replication, the controller and the coordinators as a cluster, on
// one goroutine and in virtual time, under seeded faults. It holds only tests.
//
// # Invariants
//
//   - A seed decides everything: nothing reads a clock, starts a goroutine or
//     acts in the order of a map.
//   - The simulation stands in for disks, the network, etcd and clients, and
//     for the loops that wait on them. It decides nothing that a broker decides.
//   - The checks read what is stored, never a broker's opinion of it.
package simulation
