package container

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"sazava/internal/settings"
)

// ReadyLines returns what Kafka logs as it starts to serve, with and without ZooKeeper. Harnesses wait for these words.
func ReadyLines(nodeID int32, given map[string]string, now time.Time) string {
	var lines strings.Builder
	for _, l := range settings.ParseListeners(given["listeners"]) {
		l.Host = cmp.Or(l.Host, "0.0.0.0")
		lines.WriteString(kafkaLine(now, "Awaiting socket connections on "+l.Address()+". (kafka.network.DataPlaneAcceptor)"))
	}
	for _, line := range []string{
		"[BrokerLifecycleManager id=%d] The broker has been unfenced. Transitioning from RECOVERY to RUNNING. (kafka.server.BrokerLifecycleManager)",
		"[BrokerServer id=%d] Transition from STARTING to STARTED (kafka.server.BrokerServer)",
		"[KafkaServer id=%d] started (kafka.server.KafkaServer)",
		"[KafkaRaftServer nodeId=%d] Kafka Server started (kafka.server.KafkaRaftServer)",
	} {
		lines.WriteString(kafkaLine(now, fmt.Sprintf(line, nodeID)))
	}
	return lines.String()
}

// ReadvertisedLine returns what Rust's Testcontainers module waits for once it has changed advertised.listeners.
func ReadvertisedLine(now time.Time) string {
	return kafkaLine(now, "Checking need to trigger auto leader balancing (kafka.controller.KafkaController)")
}

func kafkaLine(now time.Time, message string) string {
	return "[" + now.Format("2006-01-02 15:04:05,000") + "] INFO " + message + "\n"
}
