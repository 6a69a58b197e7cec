// Package adopt makes the directories of a stopped KRaft Kafka a Sazava node's, in place, and gives them back.
//
// An adoption first surveys everything and changes nothing. It then gives each of Kafka's files a
// second name in the way back, a folder of each directory, and stores its plan there. Moving Kafka's
// metadata log into the way back decides it. The plan is carried out, and meta.properties comes last.
//
// # Invariants
//
//   - What cannot be carried over is refused by name, with nothing changed.
//   - No record is copied or rewritten.
//   - Before the deciding move a start begins afresh. After it a start repeats the plan, whose steps can all be repeated.
//   - From that move on Kafka refuses the directories, since its metadata would drop the newer topics.
//   - A file that the way back also names is never written. Storage keeps to that too.
//   - An undo that was interrupted is finished by the next, and no node starts meanwhile.
//   - A name that neither Kafka nor Sazava makes is left alone.
package adopt
