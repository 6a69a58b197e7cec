//go:build compose

package compose

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// The settings in this file are those that eight public projects give their brokers,
// but for the ports of the host.

const (
	singleCopies = " OFFSETS_TOPIC_REPLICATION_FACTOR=1 TRANSACTION_STATE_LOG_REPLICATION_FACTOR=1 TRANSACTION_STATE_LOG_MIN_ISR=1 "
	development  = singleCopies + "GROUP_INITIAL_REBALANCE_DELAY_MS=0 LOG_DIRS=/tmp/kraft-combined-logs "
	oldACLs      = " AUTHORIZER_CLASS_NAME=kafka.security.authorizer.AclAuthorizer ALLOW_EVERYONE_IF_NO_ACL_FOUND=true "
	confluentID  = " CLUSTER_ID=MkU3OEVBNTcwNTJENDM2Qk "
)

func kraft(id int, voters string) string {
	return fmt.Sprintf(" NODE_ID=%d PROCESS_ROLES=broker,controller CONTROLLER_LISTENER_NAMES=CONTROLLER CONTROLLER_QUORUM_VOTERS=%s ", id, voters)
}

func plaintext(listeners ...string) string {
	return " LISTENER_SECURITY_PROTOCOL_MAP=" + strings.Join(listeners, ":PLAINTEXT,") + ":PLAINTEXT "
}

func prefixed(prefix, settings string) string {
	return " " + prefix + strings.Join(strings.Fields(settings), " "+prefix) + " "
}

func TestApacheCluster(t *testing.T) {
	n := newNetwork(t)
	var brokers []container
	var port string
	for id := 1; id <= 3; id++ {
		port = freePort(t)
		brokers = append(brokers, n.start(t, service{
			name: fmt.Sprint("kafka-", id), flags: publish(port + ":9092"),
			environ: "CLUSTER_ID=4L6g3nShT-eMCtK--X86sw" + prefixed("KAFKA_", kraft(id, "1@kafka-1:9093,2@kafka-2:9093,3@kafka-3:9093")+
				"LISTENERS=PLAINTEXT://:19092,CONTROLLER://:9093,PLAINTEXT_HOST://:9092 INTER_BROKER_LISTENER_NAME=PLAINTEXT "+
				fmt.Sprintf("ADVERTISED_LISTENERS=PLAINTEXT://kafka-%d:19092,PLAINTEXT_HOST://localhost:%s", id, port)+
				plaintext("CONTROLLER", "PLAINTEXT", "PLAINTEXT_HOST")+development),
		}))
	}
	for _, broker := range brokers {
		broker.awaitHealthy(t)
	}
	servesHost(t, "localhost:"+port)
	n.servesContainer(t, "kafka-2:19092")
	contains(t, brokers[0].shell(t, "/opt/kafka/bin/kafka-cluster.sh cluster-id --bootstrap-server kafka-3:19092"), "4L6g3nShT-eMCtK--X86sw")
}

func TestConfluentAllInOne(t *testing.T) {
	port := freePort(t)
	n := newNetwork(t)
	broker := n.start(t, service{
		name: "broker", flags: append(publish(port+":9092"), "--hostname", "broker"),
		environ: confluentID + prefixed("KAFKA_", kraft(1, "1@broker:29093")+
			`LISTENERS=PLAINTEXT://broker:29092,CONTROLLER://broker:29093,PLAINTEXT_HOST://0.0.0.0:9092
			ADVERTISED_LISTENERS=PLAINTEXT://broker:29092,PLAINTEXT_HOST://localhost:`+port+` INTER_BROKER_LISTENER_NAME=PLAINTEXT
			JMX_PORT=9101 JMX_HOSTNAME=localhost`+plaintext("CONTROLLER", "PLAINTEXT", "PLAINTEXT_HOST")+development),
	})
	broker.awaitHealthy(t)
	servesHost(t, "localhost:"+port)
	n.servesContainer(t, "broker:29092")
	if logs := broker.logs(); strings.Contains(logs, `"warn"`) {
		t.Errorf("right settings draw a warning:\n%s", logs)
	}

	// The usual mistake: a container bootstraps from the host's listener.
	docker(t, "run", "--rm", "--no-healthcheck", "--network", string(n), image, "sh", "-c",
		"for try in 1 2; do timeout 1 kafka-broker-api-versions --bootstrap-server broker:9092; done; true")
	if logs := broker.logs(); strings.Count(logs, "is being sent to localhost:"+port+", which to it is itself: connect it to broker:29092") != 1 {
		t.Errorf("there is not one line of advice in:\n%s", logs)
	}
}

func TestSentry(t *testing.T) {
	n := newNetwork(t)
	broker := n.start(t, service{
		name: "kafka", flags: []string{"-v", "/var/lib/kafka/data", "--health-cmd", "/usr/bin/nc -z localhost 9092"},
		environ: confluentID + "CONFLUENT_SUPPORT_METRICS_ENABLE=false" + prefixed("KAFKA_", kraft(1001, "1001@127.0.0.1:29093")+
			`LISTENERS=PLAINTEXT://0.0.0.0:29092,INTERNAL://0.0.0.0:9093,EXTERNAL://0.0.0.0:9092,CONTROLLER://0.0.0.0:29093
			ADVERTISED_LISTENERS=PLAINTEXT://127.0.0.1:29092,INTERNAL://kafka:9093,EXTERNAL://kafka:9092 INTER_BROKER_LISTENER_NAME=PLAINTEXT
			OFFSETS_TOPIC_REPLICATION_FACTOR=1 OFFSETS_TOPIC_NUM_PARTITIONS=1 LOG_RETENTION_HOURS=3 MESSAGE_MAX_BYTES=50000000
			MAX_REQUEST_SIZE=50000000 LOG4J_LOGGERS=kafka.cluster=WARN,kafka.log=WARN LOG4J_ROOT_LOGLEVEL=WARN TOOLS_LOG4J_LOGLEVEL=WARN`+
			plaintext("PLAINTEXT", "INTERNAL", "EXTERNAL", "CONTROLLER")),
	})
	broker.awaitHealthy(t)
	n.servesContainer(t, "kafka:9092")
	broker.shell(t, "test -f /var/lib/kafka/data/meta.properties")
}

func TestAkvorado(t *testing.T) {
	n := newNetwork(t)
	broker := n.start(t, service{
		name:  "kafka",
		flags: []string{"-v", "/var/lib/kafka/data", "--health-cmd", "/opt/kafka/bin/kafka-topics.sh --list --bootstrap-server kafka:9092"},
		environ: prefixed("KAFKA_", strings.Replace(kraft(1, "1@kafka:9093"), "broker,controller", "controller,broker", 1)+
			`LISTENERS=CLIENT://:9092,CONTROLLER://:9093 ADVERTISED_LISTENERS=CLIENT://kafka:9092 INTER_BROKER_LISTENER_NAME=CLIENT
			DELETE_TOPIC_ENABLE=true SHARE_COORDINATOR_STATE_TOPIC_REPLICATION_FACTOR=1 SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR=1
			LOG_DIRS=/var/lib/kafka/data`+plaintext("CLIENT", "CONTROLLER")+singleCopies),
	})
	broker.awaitHealthy(t)
	n.servesContainer(t, "kafka:9092")
}

func TestConduktorWithVotersInPlaceOfZooKeeper(t *testing.T) {
	n := newNetwork(t)
	ports := []string{1: freePort(t), 2: freePort(t), 3: freePort(t)}
	broker := func(id int, added string) service {
		port := ports[id]
		return service{
			name: fmt.Sprint("kafka", id), flags: publish(port + ":" + port),
			environ: added + prefixed("KAFKA_", fmt.Sprintf(`BROKER_ID=%[1]d ZOOKEEPER_CONNECT=zoo1:2181 INTER_BROKER_LISTENER_NAME=INTERNAL
				ADVERTISED_LISTENERS=INTERNAL://kafka%[1]d:19092,EXTERNAL://127.0.0.1:%[2]s,DOCKER://host.docker.internal:29092
				LOG4J_LOGGERS=kafka.controller=INFO`, id, port)+plaintext("INTERNAL", "EXTERNAL", "DOCKER")+oldACLs),
		}
	}
	var brokers []container
	for id := 1; id <= 3; id++ {
		brokers = append(brokers, n.start(t, broker(id, "KAFKA_CONTROLLER_QUORUM_VOTERS=1@kafka1:9190,2@kafka2:9190,3@kafka3:9190 KAFKA_CREATE_TOPICS=wide:3:3")))
	}
	for _, broker := range brokers {
		broker.awaitHealthy(t)
	}
	contains(t, brokers[0].shell(t, "kafka-topics --bootstrap-server kafka1:19092 --describe --topic wide"), "ReplicationFactor: 3")
	servesHost(t, "127.0.0.1:"+ports[1])
	n.servesContainer(t, "kafka1:19092")
}

func TestKafkaGo(t *testing.T) {
	port, saslPort := freePort(t), freePort(t)
	const jaas = "/opt/bitnami/kafka/config/kafka_jaas.conf"
	broker := newNetwork(t).start(t, service{
		name: "kafka", flags: append(publish(port+":9092", saslPort+":9093"), "--entrypoint", "/bin/bash"),
		environ: "ALLOW_PLAINTEXT_LISTENER=yes KAFKA_OPTS=-Djava.security.auth.login.config=" + jaas + prefixed("KAFKA_CFG_",
			`BROKER_ID=1 ZOOKEEPER_CONNECT=zookeeper:2181 LISTENERS=PLAINTEXT://:9092,SASL_PLAINTEXT://:9093
			ADVERTISED_LISTENERS=PLAINTEXT://localhost:`+port+`,SASL_PLAINTEXT://localhost:`+saslPort+` ADVERTISED_HOST_NAME=localhost ADVERTISED_PORT=9092
			DELETE_TOPIC_ENABLE=true AUTO_CREATE_TOPICS_ENABLE=true MESSAGE_MAX_BYTES=200000000
			SASL_ENABLED_MECHANISMS=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512`+oldACLs),
		command: []string{"-c", `echo 'KafkaServer {
			org.apache.kafka.common.security.scram.ScramLoginModule required username="s" password="secret";
			org.apache.kafka.common.security.plain.PlainLoginModule required username="p" password="secret" user_p="secret"; };' >` + jaas + `
			/opt/bitnami/kafka/bin/kafka-configs.sh --zookeeper zookeeper:2181 --alter --add-config 'SCRAM-SHA-256=[password=secret]' --entity-type users --entity-name s
			exec /entrypoint.sh /run.sh`},
	})
	broker.awaitHealthy(t)
	contains(t, broker.logs(), "runs alone")
	servesHost(t, "localhost:"+port)
	servesHost(t, "localhost:"+saslPort, kgo.SASL(plain.Auth{User: "p", Pass: "secret"}.AsMechanism()))
	servesHost(t, "localhost:"+saslPort, kgo.SASL(scram.Auth{User: "s", Pass: "secret"}.AsSha256Mechanism()))
}

func TestRustRdkafka(t *testing.T) {
	port := freePort(t)
	broker := newNetwork(t).start(t, service{
		name: "kafka", flags: publish(port + ":" + port),
		environ: "KAFKA_KRAFT_ENABLED=true" + prefixed("KAFKA_CFG_", kraft(0, "0@localhost:9093")+
			"BROKER_ID=0 LISTENERS=PLAINTEXT://:"+port+",CONTROLLER://:9093 ADVERTISED_LISTENERS=PLAINTEXT://localhost:"+port+" NUM_PARTITIONS=3"+
			plaintext("CONTROLLER", "PLAINTEXT")+singleCopies),
	})
	broker.awaitHealthy(t)
	name := servesHost(t, "localhost:"+port)
	contains(t, broker.shell(t, "kafka-topics.sh --bootstrap-server localhost:"+port+" --describe --topic "+name), "PartitionCount: 3")
}

func TestWurstmeisterSingleBroker(t *testing.T) {
	port := freePort(t)
	broker := newNetwork(t).start(t, service{
		name: "kafka", flags: publish(port + ":9092"),
		environ: prefixed("KAFKA_", "ADVERTISED_HOST_NAME=192.168.99.100 CREATE_TOPICS=test:1:1 ZOOKEEPER_CONNECT=zookeeper:2181"),
	})
	broker.awaitHealthy(t)
	contains(t, broker.logs(), "runs alone")
	broker.shell(t, "test -d /var/lib/sazava/sazava-data/test-0")
	// That address stands for the container's host, which here is loopback.
	servesHost(t, "192.168.99.100:9092", kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != "192.168.99.100:9092" {
			return nil, fmt.Errorf("the client was sent to %s", address)
		}
		return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+port)
	}))
}
