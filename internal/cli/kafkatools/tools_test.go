package kafkatools

import (
	"bufio"
	"bytes"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"sazava/brokertest"
	"sazava/internal/testport"
)

// The compat suite compares these tools with Kafka's. The tests here cover what Kafka 4.4's do not do.

func call(t *testing.T, servers, input, line string, environ ...string) (stdout, stderr string, status int) {
	var out, errOut bytes.Buffer
	words := strings.Split(strings.ReplaceAll(line, "SERVERS", servers), " ")
	status = Run(t.Context(), "kafka-"+words[0], words[1:], environ, strings.NewReader(input), &out, &errOut)
	return out.String(), errOut.String(), status
}

func TestOlderSpellingsAndFiles(t *testing.T) {
	t.Parallel()
	servers := brokertest.Start(t, 1, "offsets.topic.num.partitions=1").Addrs()[0]
	dir := t.TempDir()
	for name, content := range map[string]string{"consumer": "group.id=g\nauto.offset.reset=earliest\n", "csv": "\ufeffold,0,1\r\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, step := range []struct{ input, line, want string }{
		{"k:\x1b\nl:2\n", "console-producer --broker-list PLAINTEXT://SERVERS --topic old --property parse.key=true --property key.separator=: --producer-property acks=1", ""},
		{"", "console-consumer --bootstrap-server SERVERS --whitelist o.* --consumer.config " + dir + "/consumer --property print.key=true --max-messages 2", "k\t\x1b\nl\t2\n"},
		{"", "get-offsets --broker-list SERVERS --topic old", "old:0:2\n"},
		{"", "consumer-groups --bootstrap-server SERVERS --group \x1b --reset-offsets --execute --export --from-file " + dir + "/csv", "old,0,1\n\n"},
		{"", "consumer-groups --bootstrap-server SERVERS --list", `\x1b` + "\ng\n"},
		{"", "topics --bootstrap-server SERVERS --delete --if-exists --topic ", ""},
		{"", "topics --bootstrap-server SERVERS --list --exclude-internal", "old\n"},
	} {
		if stdout, stderr, status := call(t, servers, step.input, step.line); stdout != step.want || status != 0 {
			t.Errorf("%s: status %d, %q, want %q\n%s", step.line, status, stdout, step.want, stderr)
		}
	}
}

func TestWhatIsUnsupportedIsNamed(t *testing.T) {
	lines := map[string]string{
		"topics --list --zookeeper zk:2181":                                           "--zookeeper",
		"console-consumer --bootstrap-server b --topic t --formatter com.example.Own": "com.example.Own",
		"console-consumer --bootstrap-server b --topic t --key-deserializer io.Avro":  "io.Avro",
		"console-producer --bootstrap-server b --topic t --line-reader com.example.R": "com.example.R",
		"configs --describe --entity-type broker-loggers":                             "broker-loggers",
		"cluster unregister-controller --id 1":                                        "unregister-controller",
	}
	for _, name := range Names() {
		lines[strings.TrimPrefix(name, "kafka-")+" --no-such-flag"] = "--no-such-flag"
	}
	for line, name := range lines {
		if _, stderr, status := call(t, "", "", line); status != 1 || !strings.Contains(stderr, name) {
			t.Errorf("%s: status %d, %q", line, status, stderr)
		}
	}
}

func TestToolsWaitForTheBroker(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, 1, "create.topics=t:1:1")
	cluster.Stop(1)
	if _, stderr, status := call(t, cluster.Addrs()[0], "", "broker-api-versions --bootstrap-server SERVERS"); status != 1 || !strings.Contains(stderr, "cannot reach") {
		t.Errorf("status %d, %q", status, stderr)
	}
	warnings, errOut := io.Pipe()
	var out bytes.Buffer
	go func() {
		defer errOut.Close()
		Run(t.Context(), "kafka-topics", []string{"--list", "--bootstrap-server", cluster.Addrs()[0]}, nil, nil, &out, errOut)
	}()
	if warning, _ := bufio.NewReader(warnings).ReadString('\n'); !strings.Contains(warning, "trying again") {
		t.Errorf("the warning is %q", warning)
	}
	cluster.Restart(1)
	if more, _ := io.ReadAll(warnings); out.String() != "t\n" {
		t.Errorf("listed %q, and said %q", out.String(), more)
	}
}

func TestLinesEndAsInJavaHoweverTheyArrive(t *testing.T) {
	lines := bufio.NewScanner(iotest.OneByteReader(strings.NewReader("a\r\n\nb\r\rc\r\n")))
	lines.Split(javaLines())
	var got []string
	for lines.Scan() {
		got = append(got, lines.Text())
	}
	if want := []string{"a", "", "b", "", "c"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBracketsGroupValues(t *testing.T) {
	got, err := parseSettings("a=1, b = [x,y],c=,SCRAM-SHA-256=[password=p=]q]")
	if want := map[string]string{"a": "1", "b": "x,y", "c": "", "SCRAM-SHA-256": "password=p=]q"}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := parseSettings("a=1,secret"); err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestLoginFromTheJAASFileOfKafkaOpts(t *testing.T) {
	t.Parallel()
	port, err := testport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	defer port.Close()
	brokertest.Start(t, 1, "listeners=SASL_PLAINTEXT://"+port.Address(), "sasl.enabled.mechanisms=PLAIN", "sasl.plain.users=alice=secret")
	file := filepath.Join(t.TempDir(), "jaas.conf")
	const login = `KafkaClient { org.apache.kafka.common.security.plain.PlainLoginModule required username="alice" password="secret"; };`
	if err := os.WriteFile(file, []byte(login), 0o600); err != nil {
		t.Fatal(err)
	}
	const line = "console-producer --bootstrap-server SERVERS --topic t --command-property security.protocol=SASL_PLAINTEXT --command-property sasl.mechanism=PLAIN"
	if _, stderr, status := call(t, port.Address(), "x", line, "KAFKA_OPTS=-Djava.security.auth.login.config="+file); status != 0 {
		t.Errorf("status %d, %q", status, stderr)
	}
	if _, stderr, status := call(t, port.Address(), "x", line); status != 1 || !strings.Contains(stderr, "needs a user name") {
		t.Errorf("with no login: status %d, %q", status, stderr)
	}
}
