// Package delivery is what one share group has done with the records of one partition (KIP-932).
//
// # Invariants
//
//   - Every offset below the start is finished. From there to the last offset
//     that was handed out, each has one state and one delivery count.
//   - A record has at most one holder, and a finished one is never handed out again.
//   - The acknowledgements of one call apply together or not at all.
//   - Acquiring and renewing are not stored. All else is among the Changes, and
//     merging those in any order, any number of times, gives the same result.
//   - Nothing here reads a clock or does I/O.
package delivery
