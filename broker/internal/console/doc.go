// Package console serves the web console: a page, and the JSON that it reads.
//
// # Invariants
//
//   - All that it shows and does goes through Kafka requests, made with the visitor's own
//     login or with none. It is given nothing of the broker's identity or state.
//   - It takes no password and no session's cookie that crossed a network in the clear.
//   - A GET changes nothing: no topic is created and no group joined. Any other call needs Options.Writes, or is a login.
//   - A figure that leaves something out says so, and records are never passed over without a mark.
//   - It works only while a request is being handled. A session, with its
//     connections, ends soon after the last.
//   - Sessions, requests at work, and the records held for a reply are bounded.
//   - Users' text reaches the page only as JSON, and the page sets it only as text.
package console
