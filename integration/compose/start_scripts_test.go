//go:build compose

package compose

import (
	"context"
	"errors"
	"strings"
	"testing"
)

const oneNode = "KAFKA_NODE_ID=1 KAFKA_PROCESS_ROLES=broker,controller KAFKA_CONTROLLER_QUORUM_VOTERS=1@localhost:9093 " +
	"KAFKA_LISTENERS=PLAINTEXT://:9092,SASL_PLAINTEXT://:9094,CONTROLLER://:9093 KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka:9092,SASL_PLAINTEXT://kafka:9094 " +
	"KAFKA_SASL_ENABLED_MECHANISMS=SCRAM-SHA-512 "

func (c container) awaitOnStandardOutput(t *testing.T, words string) {
	t.Helper()
	eventually(t, func(context.Context) error {
		if !strings.Contains(docker(t, "logs", string(c)), words) {
			return errors.New("standard output lacks " + words)
		}
		return nil
	})
}

func TestStepsAddedToAStartScriptTakeEffect(t *testing.T) {
	const script = `echo 'kafka-storage format -t chosen -c /etc/kafka/kafka.properties --add-scram "SCRAM-SHA-512=[name=ann,password=a]"
		echo num.partitions=3 >>/etc/kafka/kafka.properties' >>/etc/confluent/docker/configure; /etc/confluent/docker/run`
	n := newNetwork(t)
	broker := n.start(t, service{"kafka", oneNode + "CLUSTER_ID=other KAFKA_NUM_PARTITIONS=2", []string{"--user", "appuser"}, []string{"sh", "-c", script}})
	broker.awaitOnStandardOutput(t, "Kafka Server started (kafka.server.KafkaRaftServer)")
	broker.shell(t, "cub kafka-ready -b kafka:9092 1 30; wait-for-port 9094; sazava topic create a -b kafka:9094 --user ann --password a")
	contains(t, broker.shell(t, "kafka-cluster cluster-id --bootstrap-server kafka:9092"), "chosen")
	contains(t, broker.shell(t, "kafka-topics --zookeeper localhost:2181 --describe --topic a"), "PartitionCount: 3")
	contains(t, broker.shell(t, "kafka-cluster list-endpoints --bootstrap-controller localhost:9093"), "controller")
	contains(t, broker.shell(t, "kafka-run-class kafka.tools.GetOffsetShell --bootstrap-server kafka:9092 --topic a"), "a:2:0")
}

func TestAContainerIsHealthyWithAndWithoutItsBroker(t *testing.T) {
	toolbox := newNetwork(t).start(t, service{name: "tools", flags: []string{"--init"}, command: []string{"sleep", "600"}})
	toolbox.awaitHealthy(t)
	toolbox.shell(t, "kafka-server-start.sh -daemon /opt/kafka/config/server.properties; cub kafka-ready -b localhost:9092 1 30; healthcheck")
	toolbox.shell(t, "kafka-server-stop.sh; while [ -e /dev/shm/sazava.json ]; do sleep 0.1; done")
	contains(t, toolbox.shell(t, "healthcheck; cat /opt/kafka/logs/kafkaServer.out"), "No broker runs")
	contains(t, toolbox.shell(t, "kafka-server-start /none.properties || ! healthcheck 2>&1"), "no broker has been started")
}

// These are the steps of the Testcontainers modules that start a ZooKeeper beside the broker.
func TestHarnessesFromTheTimeOfZooKeeper(t *testing.T) {
	const script = `echo clientPort=2181 >zookeeper.properties; zookeeper-server-start zookeeper.properties &
		cub zk-ready localhost:2181 30; . /etc/confluent/docker/bash-config && /etc/confluent/docker/configure && /etc/confluent/docker/launch`
	n, port := newNetwork(t), freePort(t)
	broker := n.start(t, service{"kafka", "KAFKA_BROKER_ID=1 KAFKA_ZOOKEEPER_CONNECT=localhost:2181 KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1 " +
		"KAFKA_LISTENERS=PLAINTEXT://:9093,BROKER://:9092 KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:9093,BROKER://localhost:9092 " +
		"KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=BROKER:PLAINTEXT KAFKA_INTER_BROKER_LISTENER_NAME=BROKER", publish(port + ":9093"), []string{"bash", "-c", script}})
	broker.awaitOnStandardOutput(t, "Creating new log file")
	broker.shell(t, "kafka-configs --alter --bootstrap-server 0.0.0.0:9092 --entity-type brokers --entity-name 1 "+
		"--add-config 'advertised.listeners=[PLAINTEXT://127.0.0.1:"+port+",BROKER://localhost:9092]'")
	broker.awaitOnStandardOutput(t, "Checking need to trigger auto leader balancing")
	servesHost(t, "127.0.0.1:"+port)
}
