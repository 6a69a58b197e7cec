// Package acl decides what a principal may do, by the rules of Kafka's StandardAuthorizer.
//
// # Invariants
//
//   - Nothing here does I/O, and a Policy never changes.
//   - A super user may do everything. For anyone else a denial outranks every permission.
//   - A decision allocates nothing, and reads only the ACLs of its resource and principal.
package acl
