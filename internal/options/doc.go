// Package options holds the arguments of the constructors of storage,
// replication, controller, coordinator and protocol.
//
// # Invariants
//
//   - Because these types are internal, no other module can start those
//     packages: broker is the only Go API.
//   - This package imports only other packages under internal/.
package options
