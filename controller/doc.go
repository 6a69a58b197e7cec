// Package controller keeps the cluster's metadata in etcd: which brokers run,
// which topics exist, and who leads each partition.
//
// Every broker has a Controller. All of them follow the metadata and serve admin
// requests; the one with the oldest registration also elects leaders.
//
// # Invariants
//
//   - Every write is a transaction that compares what it was decided on, so a
//     paused or cut-off broker can do no harm. Timers give only speed.
//   - Reading an image never waits for etcd.
//   - A call that changes metadata returns once Image shows the change. While
//     etcd has no quorum it fails with REQUEST_TIMED_OUT, and may yet take effect.
//   - Errors that a client may see carry a *kerr.Error.
//
// A Controller is safe for concurrent use.
package controller
