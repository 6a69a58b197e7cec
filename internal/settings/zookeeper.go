package settings

import (
	"net"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// ZooKeeper is zookeeper.connect.
type ZooKeeper struct {
	Servers []string
	Chroot  string
}

func (s *Server) zooKeeperRows() []setting {
	return []setting{
		row("zookeeper.connect", unset, zooKeeper(&s.ZooKeeper),
			"Brokers that name no voters and no etcd [find one another](../operate/cluster.md#settings-from-the-time-of-zookeeper) through this ZooKeeper."),
		row("zookeeper.required", "false", boolean(&s.ZooKeeperRequired),
			"Whether a new broker waits for that ZooKeeper even if there seems to be none. The image sets it where the settings show signs of other brokers."),
	}
}

func zooKeeper(field *ZooKeeper) value {
	return parsed(field, kmsg.ConfigTypeString, "a list of host:port, which a path may follow", func(text string) (z ZooKeeper, ok bool) {
		servers, chroot, _ := strings.Cut(strings.Trim(text, `"'`), "/")
		for _, server := range items(servers) {
			if _, _, err := net.SplitHostPort(server); err != nil {
				server = net.JoinHostPort(server, "2181")
			}
			z.Servers = append(z.Servers, server)
		}
		z.Chroot, _, _ = strings.Cut(chroot, ",")
		return z, true
	})
}

// Discovers reports whether the node looks for its cluster in ZooKeeper.
func (s *Server) Discovers() bool {
	return len(s.ZooKeeper.Servers) > 0 && len(s.Voters)+len(s.EtcdEndpoints) == 0
}

// GeneratesID reports whether the node's id is that of its data, or else comes from ZooKeeper.
func (s *Server) GeneratesID() bool {
	return s.Discovers() && !s.IsSet("node.id") && s.spelt.brokerID < 0
}
