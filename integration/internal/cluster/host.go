package cluster

import (
	"cmp"
	"net"
)

// A Host is where a process runs, such as a network namespace. The zero Host is loopback.
type Host struct {
	IP string
	// Enter is a command that goes there, and then becomes the rest of its arguments.
	Enter []string
}

// ReserveOn is Reserve for an address on that host.
func (c *Cluster) ReserveOn(host Host) (string, error) {
	address, err := c.Reserve()
	if err != nil {
		return "", err
	}
	loopback, port, err := net.SplitHostPort(address)
	return net.JoinHostPort(cmp.Or(host.IP, loopback), port), err
}
