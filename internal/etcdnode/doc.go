// Package etcdnode gives a node its etcd: a member inside the process, alone or
// as one of the voters, or a connection to members that run elsewhere.
//
// # Invariants
//
//   - Start returns only after a quorum has answered a read.
//   - The stored members are the voters. A node that the settings add joins them
//     as a learner, one at a time, and only a command removes one.
//   - A voter that has lost its data never takes part under its old identity,
//     since it has forgotten its votes. It replaces that member with a new one.
//   - A voter whose log lacks what the leader knows it to have acknowledged stops.
//   - A cluster is founded by one voter, and only once every listed voter has said
//     that it holds no metadata. If any holds other data, it takes a backup.
//   - A directory made for another node is refused untouched. Files that a
//     restore or damage replaces are set aside, not deleted.
//   - Hurrying an election never deposes a leader that a majority still hears.
//   - Where the settings ask for a login or for ACLs, the controller port serves
//     only its status to a caller that has not passed them. It makes an exception
//     while the stored level says that old nodes may exist, and never again after.
//
// # Failures
//
// A write that fails may still commit. When the leader changes, the voters fail
// the writes that were on their way to the old one at once, so that callers
// need not sit out their deadlines. etcd ends the process if it cannot write its
// files, so a member holds the room for them ahead of time.
package etcdnode
