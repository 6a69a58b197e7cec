//go:build compose

package compose

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/cli/kafkatools"
)

// Of the tests that run beside one another, this one alone has the port 9092.
func TestNoListenersServeHostAndContainers(t *testing.T) {
	n := newNetwork(t)
	broker := n.start(t, service{name: "kafka", environ: "KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS=0", flags: append(publish("9092:9092"), "--read-only")})
	broker.awaitHealthy(t)
	name := servesHost(t, "localhost:9092")
	servesHost(t, "localhost:9092", kgo.ConsumerGroup("g"))
	n.servesContainer(t, "kafka:9092")
	contains(t, broker.shell(t, "kafka-topics --bootstrap-server localhost:9092 --list"), name)

	for _, dir := range []string{"/usr/bin", "/opt/kafka/bin", "/opt/bitnami/kafka/bin"} {
		tools := strings.Join(append(kafkatools.Names(), "kafka-storage", "kafka-server-start"), " ")
		broker.shell(t, "cd "+dir+"; for tool in "+tools+"; do test -x $tool; test -x $tool.sh; done")
	}
}

// Each image's service, with its user, its start script and its volume, is replaced by a new container.
func TestDataOutlivesTheContainer(t *testing.T) {
	const settings = "LISTENERS=IN://:29092,OUT://:9092 ADVERTISED_LISTENERS=IN://kafka:29092,OUT://localhost:$PORT LISTENER_SECURITY_PROTOCOL_MAP=IN:PLAINTEXT,OUT:PLAINTEXT "
	const file = "listeners=IN://:29092,OUT://:9092\r\nlistener.security.protocol.map=IN:PLAINTEXT,OUT:PLAINTEXT\r\n" +
		"advertised.listeners=IN://kafka:29092,OUT://localhost:$PORT\r\nlog.dirs=/tmp/kraft-combined-logs\r\n"
	t.Parallel()
	for name, c := range map[string]struct {
		user, volume, start, environ string
		flags                        []string
	}{
		"apache":    {"1000", "/tmp/kraft-combined-logs", "/etc/kafka/docker/run", "", nil},
		"confluent": {"1000", "/var/lib/kafka/data", "/etc/confluent/docker/run", prefixed("KAFKA_", settings), nil},
		"bitnami":   {"1001", "/bitnami", "/opt/bitnami/scripts/kafka/entrypoint.sh /opt/bitnami/scripts/kafka/run.sh", prefixed("KAFKA_CFG_", settings), nil},
		"wurstmeister": {"0", "/kafka", "start-kafka.sh", prefixed("KAFKA_", strings.Replace(settings, "//kafka", "//_{HOSTNAME_COMMAND}", 1)+"ZOOKEEPER_CONNECT=zookeeper:2181"),
			[]string{"-e", "HOSTNAME_COMMAND=echo kafka"}},
	} {
		t.Run(name, func(t *testing.T) {
			n, volume := newNetwork(t), uniqueName()
			t.Cleanup(func() { docker(t, "volume", "rm", volume) })
			port := freePort(t)
			flags := slices.Concat(c.flags, publish(port+":9092"), []string{"--user", c.user, "-v", volume + ":" + c.volume})
			if c.environ == "" {
				flags = append(flags, mountFiles(t, "/mnt/shared/config", map[string][]byte{"server.properties": []byte(strings.ReplaceAll(file, "$PORT", port))})...)
			}
			s := service{"kafka", strings.ReplaceAll(c.environ, "$PORT", port), flags, strings.Fields(c.start)}
			first := n.start(t, s)
			first.awaitHealthy(t)
			sent := servesHost(t, "localhost:"+port)
			n.servesContainer(t, "kafka:29092")
			first.remove()

			second := n.start(t, s)
			second.awaitHealthy(t)
			contains(t, second.shell(t, "kafka-console-consumer.sh --bootstrap-server kafka:29092 --partition 0 --offset earliest --max-messages 1 --timeout-ms 30000 --topic "+sent), sent)
		})
	}
}

func TestDirectoryOfAnotherUser(t *testing.T) {
	n, volume := newNetwork(t), uniqueName()
	t.Cleanup(func() { docker(t, "volume", "rm", volume) })
	mount := []string{"-v", volume + ":/bitnami/kafka/data"}
	docker(t, "run", "--rm", "--user", "0", mount[0], mount[1], image, "sh", "-c", "cd /bitnami/kafka/data; touch .keep; chown 1001 .; chmod 755 .")
	contains(t, n.start(t, service{name: "kafka", flags: mount}).awaitRefusal(t), "add `user: \"1001\"`")
}

// BenchmarkBareContainer times the engine's own record of a start and of the first health check that passed.
func BenchmarkBareContainer(b *testing.B) {
	var total, worst time.Duration
	for b.Loop() {
		c := startContainer(b, image)
		c.awaitHealthy(b)
		times := strings.Fields(c.inspect(b, `{{.State.StartedAt}} {{range .State.Health.Log}}{{if eq .ExitCode 0}}{{json .End}} {{end}}{{end}}`))
		started, err := time.Parse(time.RFC3339Nano, times[0])
		check(b, err)
		healthy, err := time.Parse(time.RFC3339Nano, strings.Trim(times[1], `"`))
		check(b, err)
		total, worst = total+healthy.Sub(started), max(worst, healthy.Sub(started))
		c.remove()
	}
	size, err := strconv.ParseFloat(docker(b, "image", "inspect", "-f", "{{.Size}}", image), 64)
	check(b, err)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(total.Seconds()/float64(b.N), "s-to-healthy")
	b.ReportMetric(worst.Seconds(), "s-at-worst")
	b.ReportMetric(size/1e6, "image-MB")
}
