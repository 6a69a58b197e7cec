// Package metrics counts what a node does, and shows it to Prometheus.
//
// # Invariants
//
//   - Produce and Fetch write only to counters of their own connection and
//     partition. They take no lock here and allocate nothing. A scrape sums.
//   - The number of series has a bound that no client can raise.
//   - No counter falls while its series exists.
//   - Unless Options.Names is set, no topic or group is named.
package metrics
