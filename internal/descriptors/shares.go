// Package descriptors divides a process's limit of open files among its users.
//
// # Invariants
//
//   - Whatever arrives on any port, descriptors remain for etcd, for logs and for
//     dialling other nodes. etcd ends the process if it cannot open a file.
//   - No port can take another's share.
package descriptors

import (
	"math"
	"syscall"

	"sazava/internal/settings"
)

const (
	// usualLimit stands in for a limit that cannot be read.
	usualLimit = 1024
	// filesMax bounds the logs' open files, however many the system allows.
	filesMax = 1 << 15
)

// Shares says how many descriptors each user may hold.
type Shares struct {
	Limit int
	// Files are the segments and indexes that stay open.
	Files int
	// Clients are the connections of clients, on all of Kafka's listeners together.
	Clients int
	// Probations are connections beyond Clients that may yet turn out to be a broker's.
	Probations     int
	HTTP           int
	ControllerPort int
}

// Of returns the shares of a node that has this process to itself.
func Of(s *settings.Server) Shares {
	limit := syscall.Rlimit{Cur: usualLimit}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	shares := divide(int(min(limit.Cur, math.MaxInt32)))
	if s.IsSet("max.connections") {
		return shares.withClients(int(s.MaxConnections))
	}
	return shares
}

func divide(limit int) Shares {
	s := Shares{Limit: limit, Files: min(limit/2, filesMax)}
	rest := limit - s.Files
	// own is for etcd's files, connections between nodes, and files that are open for a moment.
	own := within(rest/4, 64, 4096)
	s.Probations, s.HTTP, s.ControllerPort = within(rest/16, 4, 256), within(rest/16, 8, 256), within(rest/8, 24, 4096)
	s.Clients = max(rest-own-s.Probations-s.HTTP-s.ControllerPort, 8)
	return s
}

// withClients makes room for a chosen number of clients by keeping fewer files
// open, since a file that was closed is only opened again.
func (s Shares) withClients(wanted int) Shares {
	taken := within(wanted-s.Clients, 0, s.Files-s.Files/4)
	s.Files, s.Clients = s.Files-taken, min(wanted, s.Clients+taken)
	return s
}

func within(n, least, most int) int { return min(max(n, least), most) }
