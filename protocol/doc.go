// Package protocol carries Kafka requests and replies over connections. It
// knows frames, headers and versions, and nothing of what a request means.
//
// # Invariants
//
//   - A connection's requests are handled, and answered, in the order sent.
//   - Only Produce overlaps Produce: any other request waits until every
//     earlier reply has left.
//   - A socket is written only by its own connection's goroutines.
//   - A request that cannot be understood closes its connection, with one log
//     line, and costs the others nothing.
//   - A request holds no share of a budget while its reply waits for the client.
//   - An idle connection holds no buffer.
//   - Until a client has proved what its listener asks for, only ApiVersions
//     reaches its Handler, and it has a deadline and no share of any budget.
//
// # Concurrency
//
// One goroutine reads, handles and answers. A second one starts only when a
// Produce has to wait, and writes the replies from then until none is left.
package protocol
