package container

import (
	"cmp"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"sazava/internal/settings"
)

// defaultListeners listens on every interface, since a published port cannot
// reach loopback, and understands the keys that came before listeners.
func (d *draft) defaultListeners() error {
	d.hasListeners = d.get("listeners") != ""
	host, port := d.take("host.name"), cmp.Or(d.take("port"), "9092")
	advertisedHost, advertisedPort := d.take("advertised.host.name"), d.take("advertised.port")
	if advertised := d.listeners("advertised.listeners"); d.get("listeners") == "" && len(advertised) > 0 {
		d.isConfluent = d.prefix == "KAFKA_"
		settings.ListenWhereAdvertised(d.Settings)
	}
	d.fallBack("listeners", "PLAINTEXT://"+net.JoinHostPort(host, port))
	if advertisedHost+advertisedPort == "" {
		return nil
	}
	bound := d.listeners("listeners")
	if i := slices.IndexFunc(bound, func(l settings.Listener) bool { return l.Name == "PLAINTEXT" }); i >= 0 {
		address := net.JoinHostPort(advertisedHost, cmp.Or(advertisedPort, strconv.Itoa(int(bound[i].Port))))
		d.fallBack("advertised.listeners", "PLAINTEXT://"+address)
	}
	return nil
}

// addControllerListener makes the list of voters the only thing that a cluster
// from the time of ZooKeeper has to add. It also stands in for the controller
// listener of the images' own settings files, where a service gives no listeners.
func (d *draft) addControllerListener() error {
	voters := settings.ParseVoters(d.get("controller.quorum.voters"))
	roles := d.get("process.roles")
	if roles != "" && (d.hasListeners || !strings.Contains(roles, "controller")) || len(voters) == 0 {
		return nil
	}
	if roles != "" && d.nodeID() == "" {
		d.Settings["node.id"] = "1"
	} else if d.nodeID() == "" {
		i := slices.IndexFunc(voters, func(v settings.Voter) bool { return slices.Contains(d.ownNames(), v.Host) })
		if i < 0 {
			return fmt.Errorf("this broker has no id, and no voter has its name: add %s", d.variable("broker.id"))
		}
		d.Settings["node.id"] = strconv.Itoa(int(voters[i].ID))
	}
	name := d.controllerName()
	i := slices.IndexFunc(voters, func(v settings.Voter) bool { return strconv.Itoa(int(v.ID)) == d.nodeID() })
	if i >= 0 && !slices.ContainsFunc(d.listeners("listeners"), func(l settings.Listener) bool { return l.Name == name }) {
		d.Settings["listeners"] = fmt.Sprintf("%s,%s://:%d", d.get("listeners"), name, voters[i].Port)
	}
	return nil
}

func (d *draft) controllerName() string {
	name, _, _ := strings.Cut(strings.ToUpper(cmp.Or(d.get("controller.listener.names"), "CONTROLLER")), ",")
	return strings.TrimSpace(name)
}

// listeners returns none for a bad value, which is reported when the settings load.
func (d *draft) listeners(key string) []settings.Listener { return settings.ParseListeners(d.get(key)) }

// nodeID returns "" where ZooKeeper was to choose one.
func (d *draft) nodeID() string {
	if id := cmp.Or(d.get("node.id"), d.get("broker.id")); id != "-1" {
		return id
	}
	return ""
}

// ownNames are the names that other containers may know this one by, the likeliest first.
func (d *draft) ownNames() []string {
	var names []string
	for _, l := range d.listeners("advertised.listeners") {
		if l.Host != "" && l.Host != "localhost" && !strings.ContainsAny(l.Host, ".:") {
			names = append(names, l.Host)
		}
	}
	return append(names, d.Hostname)
}

// speaks reports whether a listener's protocol has the word in its name.
func (d *draft) speaks(word string) bool {
	return slices.ContainsFunc(d.listeners("listeners"), func(l settings.Listener) bool { return strings.Contains(d.protocol(l.Name), word) })
}

func (d *draft) protocol(listener string) string {
	for pair := range strings.SplitSeq(strings.ToUpper(d.get("listener.security.protocol.map")), ",") {
		if name, protocol, _ := strings.Cut(pair, ":"); strings.TrimSpace(name) == listener {
			return strings.TrimSpace(protocol)
		}
	}
	return listener
}
