package container

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"sazava/internal/settings"
)

// suggestedControllerPort is far from the ports that services count up from.
const suggestedControllerPort = 9190

// leaveZooKeeper lets a lone broker run without it. Brokers that would have met
// there cannot find one another, and must be told how.
func (d *draft) leaveZooKeeper() error {
	wanted := d.get("zookeeper.connect") != ""
	maps.DeleteFunc(d.Settings, func(key, _ string) bool { return strings.HasPrefix(key, "zookeeper.") })
	if !wanted {
		return nil
	}
	if d.get("controller.quorum.voters")+d.get("controller.quorum.bootstrap.servers")+d.get("etcd.endpoints") != "" {
		d.note("ZooKeeper is not needed, and its service can be removed")
		return nil
	}
	voters := d.variable("controller.quorum.voters")
	if sign := d.signOfPeers(); sign != "" {
		return fmt.Errorf("%s, so this broker seems to be one of several, and Sazava does not find its peers through ZooKeeper: "+
			"add %s=%s to every broker, with each one's id and service name (a broker that is alone lists only itself; "+
			"one that has already run alone can join only with an empty data directory)", sign, voters, d.exampleVoters())
	}
	d.note("ZooKeeper is not needed, and its service can be removed. This broker runs alone: to form a cluster, give every broker %s", voters)
	return nil
}

// signOfPeers returns "" if the settings suit a broker that is alone.
func (d *draft) signOfPeers() string {
	for _, key := range []string{
		"default.replication.factor", "offsets.topic.replication.factor", "transaction.state.log.replication.factor", "min.insync.replicas",
	} {
		if count, _ := strconv.Atoi(d.get(key)); count > 1 {
			return fmt.Sprintf("%s is %d", d.variable(key), count)
		}
	}
	for _, topic := range settings.ParseDeclaredTopics(d.get("create.topics")) {
		if topic.ReplicationFactor > 1 {
			return fmt.Sprintf("the topic %q is to have %d replicas", topic.Name, topic.ReplicationFactor)
		}
	}
	// 1001 is the first id that ZooKeeper hands out.
	if id, _ := strconv.Atoi(d.nodeID()); id > 1 && id != 1001 {
		return fmt.Sprintf("its id is %d", id)
	}
	names := d.ownNames()
	for _, l := range d.listeners("advertised.listeners") {
		names = append(names, l.Host)
	}
	for _, name := range names {
		if first, _, _ := strings.Cut(strings.ToLower(name), "."); regexp.MustCompile(`(kafka|broker)[a-z_-]*0?[2-9]$`).MatchString(first) {
			return fmt.Sprintf("its name is %s", name)
		}
	}
	if key := "offsets.topic.replication.factor"; d.isConfluent && d.get(key) == "" {
		return d.variable(key) + " is left at Confluent's default of 3"
	}
	return ""
}

// exampleVoters continues this broker's name and id to three, if the name ends in the id.
func (d *draft) exampleVoters() string {
	id := cmp.Or(d.nodeID(), "1")
	stem, numbered := strings.CutSuffix(d.ownNames()[0], id)
	ids := []string{"1", "2", "3"}
	if id == "0" {
		ids = []string{"0", "1", "2"}
	}
	if !numbered || !slices.Contains(ids, id) {
		stem = "kafka-"
	}
	for i, id := range ids {
		ids[i] = fmt.Sprintf("%s@%s%s:%d", id, stem, id, suggestedControllerPort)
	}
	return strings.Join(ids, ",")
}
