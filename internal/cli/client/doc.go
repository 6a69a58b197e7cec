// Package client is what Sazava's commands and Kafka's script names share: a
// connection made from Kafka client properties, and the requests of both.
//
// # Invariants
//
//   - It speaks only the Kafka protocol, so it works against Apache Kafka too.
//   - Answers are fresh and sorted, and a broker's refusal is a *RefusedError.
//   - It prints nothing, and no error holds a password.
package client
