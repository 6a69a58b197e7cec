// Package container turns what a service gives to one of Kafka's images into
// Sazava's settings: apache/kafka, confluentinc/cp-kafka, bitnami/kafka and
// wurstmeister/kafka.
//
// # Invariants
//
//   - Translate sees the container only through a Machine, and changes nothing in it.
//   - No dialect is chosen. Each rule acts on the variables and files that it knows.
//   - A setting given under Kafka's own name wins over one derived from an image's.
//   - A broker whose settings show peers never starts as a cluster of its own.
//   - What a start script says through kafka-storage reaches the broker, or fails the script.
//   - No secret is repeated in a note or an error.
package container
