package kafkatools

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/brokertest"
	"sazava/internal/cli/client"
)

// The comparison with Kafka's tools has one broker. These tests cover what needs more, or time.

func save(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// says calls a tool until its output holds the text.
func says(t *testing.T, servers, line, want string) string {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		stdout, stderr, _ := call(t, servers, "", line+" --bootstrap-server SERVERS")
		if strings.Contains(stdout+stderr, want) {
			return stdout
		}
		if time.Now().After(deadline) {
			t.Fatalf("%s: no %q in\n%s%s", line, want, stdout, stderr)
		}
	}
}

func TestAPlanIsMadeThrottledCancelledAndCarriedOut(t *testing.T) {
	t.Parallel()
	servers, dir := brokertest.Start(t, 2).Addrs()[0], t.TempDir()
	says(t, servers, "topics --create --topic t --replica-assignment 1", "Created")
	says(t, servers, "producer-perf-test --topic t --num-records 3000 --record-size 1000 --throughput -1", "3000 records sent")
	topics := save(t, filepath.Join(dir, "topics"), "\ufeff"+`{"topics":[{"topic":"t"}]}`+"\r\n")
	generated := says(t, servers, "reassign-partitions --generate --broker-list 2 --topics-to-move-json-file "+topics, `"replicas":[2],"log_dirs":["any"]`)
	_, proposed, _ := strings.Cut(generated, "configuration\n")
	plan := "reassign-partitions --reassignment-json-file " + save(t, filepath.Join(dir, "plan"), proposed)
	says(t, servers, plan+" --execute --throttle 1000", "Successfully started partition reassignment for t-0")
	says(t, servers, "reassign-partitions --list", "adding: 2. removing: 1.")
	says(t, servers, "configs --describe --topic t", "follower.replication.throttled.replicas=0:2 ")
	says(t, servers, plan+" --execute", "--additional")
	says(t, servers, plan+" --verify", "t-0 is still in progress")
	says(t, servers, plan+" --cancel", "Successfully cancelled partition reassignment for: t-0")
	says(t, servers, plan+" --verify", "replica set is 1 rather than 2")
	says(t, servers, plan+" --execute", "Successfully started")
	says(t, servers, plan+" --verify", "t-0 is completed.\n\nClearing broker-level throttles on brokers 1,2")
	says(t, servers, "consumer-perf-test --topic t --num-records 3000", ", 2.8610, ")
}

func TestAPatternFollowsTopicsThatComeLater(t *testing.T) {
	t.Parallel()
	servers := brokertest.Start(t, 1, "create.topics=a-1:1:1").Addrs()[0]
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	records, out := io.Pipe()
	go func() {
		defer out.Close()
		Run(ctx, "kafka-console-consumer", strings.Fields("--include a-(?!2).* --from-beginning --max-messages 2 --bootstrap-server "+servers), nil, nil, out, io.Discard)
	}()
	for _, topic := range []string{"a-1", "a-2", "a-3"} {
		call(t, servers, topic, "console-producer --bootstrap-server SERVERS --topic "+topic)
		var got string
		if topic == "a-2" {
			says(t, servers, "topics --delete --topic a-1", "")
		} else if _, err := fmt.Fscanln(records, &got); got != topic {
			t.Fatalf("got %q, %v; want %s", got, err, topic)
		}
	}
	if rest, _ := io.ReadAll(records); len(rest) > 0 || says(t, servers, "topics --list", "") != "a-2\na-3\n" {
		t.Errorf("%q came after the last record, or the deleted topic is back", rest)
	}
}

func TestAControllerIsReadFromItsSettings(t *testing.T) {
	dir := t.TempDir()
	save(t, filepath.Join(dir, "meta.properties"), "directory.id=AAAAAAAAAAAAAAAAAAAAAQ\n")
	settings := save(t, filepath.Join(dir, "settings"),
		"node.id=4\nprocess.roles=controller\ncontroller.listener.names=ctl\nlisteners=CTL://:9093\nadvertised.listeners=CTL://[::1]:9094\nlog.dirs="+dir)
	says(t, "unused", "metadata-quorum add-controller --dry-run --command-config "+settings,
		"DRY RUN of adding controller 4 with directory id AAAAAAAAAAAAAAAAAAAAAQ and endpoints: CTL://[::1]:9094\n")
}

func TestFormattersOfKafka3AndMirrorMaker(t *testing.T) {
	const seven, text = "\x00\x00\x00\x00\x00\x00\x00\x07", "\x00\x01"
	for class, c := range map[string]struct{ key, value, want string }{
		"kafka.coordinator.group.GroupMetadataManager$OffsetsMessageFormatter": {
			"\x00\x01" + text + "g" + text + "t\x00\x00\x00\x02", "\x00\x03" + seven + "\x00\x00\x00\x00\x00\x00" + seven,
			"[g,t,2]::OffsetAndMetadata(offset=7, leaderEpoch=Optional[0], metadata=, commitTimestamp=7, expireTimestamp=None)\n",
		},
		"org.apache.kafka.connect.mirror.formatters.CheckpointFormatter": {
			text + "g" + text + "t\x00\x00\x00\x02", "\x00\x00" + seven + seven + text + "m",
			"Checkpoint{consumerGroupId=g, topicPartition=t-2, upstreamOffset=7, downstreamOffset=7, metadata=m}\n",
		},
		"org.apache.kafka.connect.mirror.formatters.HeartbeatFormatter": {
			text + "a" + text + "b", "\x00\x00" + seven, "Heartbeat{sourceClusterAlias=a, targetClusterAlias=b, timestamp=7}\n",
		},
		"org.apache.kafka.connect.mirror.formatters.OffsetSyncFormatter": {
			text + "t\x00\x00\x00\x02", seven + seven, "OffsetSync{topicPartition=t-2, upstreamOffset=7, downstreamOffset=7}\n",
		},
	} {
		write, _ := newFormat(class, client.Properties{})
		if got, err := write(nil, &kgo.Record{Key: []byte(c.key), Value: []byte(c.value)}); string(got) != c.want || err != nil {
			t.Errorf("%s: %q, %v", class, got, err)
		}
		if _, err := write(nil, &kgo.Record{Key: []byte(c.key), Value: []byte(c.value[:5])}); err == nil {
			t.Errorf("%s took a value that is cut short", class)
		}
	}
}
