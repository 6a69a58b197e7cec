package container

import (
	"maps"
	"regexp"
	"strconv"
	"strings"

	"sazava/internal/settings"
)

// weighZooKeeper keeps a broker that seems to be one of several from running alone because ZooKeeper is late.
func (d *draft) weighZooKeeper() error {
	maps.DeleteFunc(d.Settings, func(key, _ string) bool {
		return strings.HasPrefix(key, "zookeeper.") && key != "zookeeper.connect" && key != "zookeeper.required"
	})
	switch {
	case d.get("zookeeper.connect") == "":
	case d.get("controller.quorum.voters")+d.get("controller.quorum.bootstrap.servers")+d.get("etcd.endpoints") != "":
		d.take("zookeeper.connect")
		d.note("ZooKeeper is not needed, and its service can be removed")
	case d.hasSignOfPeers():
		d.fallBack("zookeeper.required", "true")
	}
	return nil
}

// hasSignOfPeers is false if the settings suit a broker that is alone.
func (d *draft) hasSignOfPeers() bool {
	for _, key := range []string{
		"default.replication.factor", "offsets.topic.replication.factor", "transaction.state.log.replication.factor", "min.insync.replicas",
	} {
		if count, _ := strconv.Atoi(d.get(key)); count > 1 {
			return true
		}
	}
	for _, topic := range settings.ParseDeclaredTopics(d.get("create.topics")) {
		if topic.ReplicationFactor > 1 {
			return true
		}
	}
	// 1001 is the first id that ZooKeeper hands out.
	if id, _ := strconv.Atoi(d.nodeID()); id > 1 && id != 1001 {
		return true
	}
	names := d.ownNames()
	for _, l := range d.listeners("advertised.listeners") {
		names = append(names, l.Host)
	}
	for _, name := range names {
		if first, _, _ := strings.Cut(strings.ToLower(name), "."); regexp.MustCompile(`(kafka|broker)[a-z_-]*0?[2-9]$`).MatchString(first) {
			return true
		}
	}
	// Confluent's default is 3.
	return d.isConfluent && d.get("offsets.topic.replication.factor") == ""
}
