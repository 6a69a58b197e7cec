// Package quota finds the quotas that bind a client, and says how long one that
// has exceeded them must wait.
//
// # Invariants
//
//   - Nothing here does I/O or reads the clock.
//   - A Ledger holds a bounded number of buckets, each of fixed size. A client
//     cannot shed its debt, or another's, by making up client ids.
package quota
