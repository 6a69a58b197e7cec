// Package security makes of a node's settings what its connections need to
// prove who is at either end.
//
// # Invariants
//
//   - All that is wrong with the settings, or the files they name, stops the
//     start. No listener is less protected than was asked.
//   - A store that changes is used for the next handshakes. One that cannot be
//     read leaves the last good one in use.
//   - A SCRAM login lasts no longer than the credential that it was made with.
//   - No error or log line holds a password, a key or a token.
package security
