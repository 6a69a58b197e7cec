// Package api answers Kafka's requests. routes.go has a row for each API, and each has a file named after it.
//
// # Invariants
//
//   - A row says all there is to say about its API: versions, rights, what it costs and how it is
//     throttled. ApiVersions, the decoder, the quotas and the metrics read the row.
//   - A handler translates. The rules live in the package that it calls.
//   - A handler checks the caller's rights before it reveals or changes anything.
//   - A request in a broker's name is believed only from a caller that has proved that broker's registration.
package api
