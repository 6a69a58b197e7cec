// Package reach judges whether a client can use the address that it is given.
//
// # Invariants
//
//   - A judgement rests on the two ends of the client's connection. No name is
//     resolved and nothing is dialled.
//   - Only Survey looks at the machine.
package reach

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// An Origin is where a client is, as seen from the broker.
type Origin int

const (
	// Inside shares the broker's loopback.
	Inside Origin = iota
	// Network dialled an address of the broker's own from elsewhere.
	Network
	// Published came through a port that the container's host forwards.
	Published
)

// A Place is the network around a broker. The zero Place forwards no ports.
type Place struct {
	// Bridged is set in a container whose host may forward ports to it.
	Bridged  bool
	Subnets  []netip.Prefix
	Gateways []netip.Addr
}

// Survey returns the Place of a container on a bridge.
func Survey() (Place, error) {
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return Place{}, err
	}
	routes, _ := os.ReadFile("/proc/net/route") // without it, a gateway is known by being first in its subnet
	place := Place{Bridged: true, Gateways: gateways(string(routes))}
	for _, address := range addresses {
		if subnet, err := netip.ParsePrefix(address.String()); err == nil {
			place.Subnets = append(place.Subnets, subnet.Masked())
		}
	}
	return place, nil
}

// gateways reads the third column of Linux's table of routes.
func gateways(routes string) []netip.Addr {
	var found []netip.Addr
	for line := range strings.Lines(routes) {
		columns := strings.Fields(line)
		if len(columns) < 3 {
			continue
		}
		if number, err := strconv.ParseUint(columns[2], 16, 32); err == nil && number != 0 {
			found = append(found, netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(number)))))
		}
	}
	return found
}

// Origin places the client of a connection.
func (p Place) Origin(local, remote netip.Addr) Origin {
	switch {
	case remote.IsLoopback(), remote == local && !p.Bridged:
		return Inside
	case !p.Bridged:
		return Network
	case remote == local, slices.Contains(p.Gateways, remote):
		// Rootless engines forward from the container's own address, the others from the bridge's.
		return Published
	}
	isNeighbour := func(subnet netip.Prefix) bool { return subnet.Contains(remote) && remote != subnet.Addr().Next() }
	if slices.ContainsFunc(p.Subnets, isNeighbour) {
		return Network
	}
	return Published
}

// Host returns the host by which the client of a connection finds the broker again.
func (p Place) Host(local, remote netip.Addr) string {
	if p.Origin(local, remote) == Network {
		return local.String()
	}
	return "localhost"
}
