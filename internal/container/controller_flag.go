package container

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"sazava/internal/settings"
)

// NamesOwnController reports whether a list of addresses has the node's own controller listener.
func NamesOwnController(node *settings.Server, addresses string) bool {
	if node.ControllerListener == nil {
		return false
	}
	own := *node.ControllerListener
	hostname, _ := os.Hostname() // It is only one of the names.
	hosts := []string{"localhost", "127.0.0.1", "0.0.0.0", hostname, own.Host, node.AdvertisedControllerListener.Host}
	for _, voter := range node.Voters {
		if voter.ID == node.NodeID {
			hosts = append(hosts, voter.Host)
		}
	}
	return slices.ContainsFunc(hosts, func(host string) bool {
		own.Host = host
		return slices.Contains(strings.Split(addresses, ","), own.Address())
	})
}

// ControllerEndpoints is the table of kafka-cluster list-endpoints, for the voters in the settings.
func ControllerEndpoints(voters []settings.Voter) string {
	width := 10
	for _, voter := range voters {
		width = max(width, len(voter.Host))
	}
	var table strings.Builder
	fmt.Fprintf(&table, "%-10s %-*s %-10s %-10s %s\n", "ID", width, "HOST", "PORT", "RACK", "ENDPOINT_TYPE")
	for _, voter := range voters {
		fmt.Fprintf(&table, "%-10d %-*s %-10d %-10s %s\n", voter.ID, width, voter.Host, voter.Port, "null", "controller")
	}
	return table.String()
}
