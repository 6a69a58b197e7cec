package settings

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

// pairs turns "a=1 b=2" into a map.
func pairs(text string) map[string]string {
	all := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		all[key] = value
	}
	return all
}

func server(t *testing.T, text string) *Server {
	t.Helper()
	s, _, err := FromMap(pairs(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "server.properties")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, sources Sources) (*Server, []string) {
	t.Helper()
	s, warnings, err := Load(sources)
	if err != nil {
		t.Fatal(err)
	}
	return s, warnings
}

func TestNoSettingsServeLocalhost(t *testing.T) {
	s, warnings := load(t, Sources{})
	local := []Listener{{"PLAINTEXT", "localhost", 9092}}
	equal(t, "listeners", s.Listeners, local)
	equal(t, "advertised", s.AdvertisedListeners, local)
	equal(t, "directories", s.LogDirs, []string{"sazava-data"})
	equal(t, "roles", s.IsBroker && s.IsController, true)
	equal(t, "warnings", warnings, nil)
}

func TestLaterSourcesWin(t *testing.T) {
	s, _ := load(t, Sources{
		File:      writeFile(t, "node.id=1\nnum.partitions=1\ngroup.max.size=1\nmax.connections=1\n"),
		Environ:   []string{"KAFKA_NUM_PARTITIONS=2", "KAFKA_GROUP_MAX_SIZE=2", "KAFKA_MAX_CONNECTIONS=2"},
		Overrides: []string{"group.max.size=9", " group.max.size = 3", "max.connections=3"},
		Settings:  pairs("max.connections=4"),
	})
	equal(t, "values", []int32{s.NodeID, s.NumPartitions, s.GroupMaxSize, s.MaxConnections}, []int32{1, 2, 3, 4})
	equal(t, "set", s.IsSet("node.id"), true)
	equal(t, "unset", s.IsSet("offsets.topic.replication.factor"), false)
}

func TestUntidyFilesReadLikeACleanOne(t *testing.T) {
	const clean = "node.id=7\nlog.dirs=/data/é,/b/${x}\n# a comment\nunclean.leader.election.enable=true\nlog.cleanup.policy=compact,delete\n"
	var wide strings.Builder
	for _, unit := range utf16.Encode([]rune("\ufeff" + clean)) {
		wide.Write([]byte{byte(unit), byte(unit >> 8)})
	}
	want, _ := load(t, Sources{File: writeFile(t, clean)})
	equal(t, "directories", want.LogDirs, []string{"/data/é", "/b/${x}"})
	for name, content := range map[string]string{
		"crlf":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark":  "\ufeff" + clean,
		"latin-1 comment":  "# caf\xe9\n" + clean,
		"utf-16":           wide.String(),
		"spaces":           strings.NewReplacer("=", " = ", ",", " , ", "\n", " \t\n  ").Replace(clean),
		"capitals":         strings.ReplaceAll(clean, "true", "TRUE"),
		"colons":           strings.ReplaceAll(clean, "=", ": "),
		"no final newline": strings.TrimSpace(clean),
		"continued":        strings.ReplaceAll(clean, ",", ",\\\n    "),
		"continued, crlf":  strings.ReplaceAll(strings.ReplaceAll(clean, ",", ",\\\n    "), "\n", "\r\n"),
	} {
		got, warnings := load(t, Sources{File: writeFile(t, content)})
		got.layers = want.layers
		equal(t, name, got, want)
		equal(t, name+" warnings", warnings, nil)
	}
}

func TestEnvironment(t *testing.T) {
	got := FromEnviron(strings.Fields(`
		KAFKA_NODE_ID=1 KAFKA_CFG_NUM_PARTITIONS=3 KAFKA_A__B___C_D=x=y CLUSTER_ID=MkU3OEVBNTcwNTJENDM2Qk
		KAFKA_BROKER_RACK=a_OPTS=b KAFKA_ADVERTISED_PORT=9092 PATH=/bin KAFKA=1
		KAFKA_HOME=/k KAFKA_OPTS=-Da=b KAFKA_HEAP_OPTS=-Xmx1G KAFKA_JVM_PERFORMANCE_OPTS= KAFKA_JMX_PORT=9101
		KAFKA_LOG4J_ROOT_LOGLEVEL=WARN KAFKA_TOOLS_LOG4J_LOGLEVEL=WARN KAFKA_VERSION=4.4.0
		KAFKA_PORT=tcp://10.0.0.1:9092 KAFKA_SERVICE_HOST=10.0.0.1 KAFKA_SERVICE_PORT=9092 KAFKA_SERVICE_PORT_TLS=9093
		KAFKA_PORT_9092_TCP=tcp://10.0.0.1:9092 KAFKA_PORT_9092_TCP_ADDR=10.0.0.1
		KAFKA_SSL_PROXY_PORT=tcp://10.0.0.2:80 KAFKA_UI_SERVICE_HOST=10.0.0.2 KAFKA_UI_PORT_80_TCP_PROTO=tcp`))
	equal(t, "keys", got, pairs(`node.id=1 num.partitions=3 a_b-c.d=x=y cluster.id=MkU3OEVBNTcwNTJENDM2Qk broker.rack=a_OPTS=b advertised.port=9092`))

	for _, environ := range [][]string{{"CLUSTER_ID=a", "KAFKA_CLUSTER_ID=b"}, {"KAFKA_CLUSTER_ID=b", "CLUSTER_ID=a"}} {
		equal(t, "cluster id", FromEnviron(environ)["cluster.id"], "b")
	}
}

func TestListenersFollowAdvertisedOnlyInTheEnvironment(t *testing.T) {
	s, _ := load(t, Sources{Environ: []string{"KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka:19092"}})
	equal(t, "as in the images", s.Listeners, []Listener{{"PLAINTEXT", "", 19092}})
	s, _ = load(t, Sources{File: writeFile(t, "advertised.listeners=PLAINTEXT://kafka:19092")})
	equal(t, "as in Kafka", s.Listeners, []Listener{{"PLAINTEXT", "", 9092}})
}

func TestUnusedKeysWarnOnce(t *testing.T) {
	for given, want := range map[string]string{
		"log.retention.hour=3":                              "the nearest is log.retention.hours",
		"num.partition=3":                                   "the nearest is num.partitions",
		"num.io.threads=8":                                  "no thread pools",
		"share.coordinator.append.linger.ms=1":              "no tuning",
		"controller.quorum.election.timeout.ms=1":           "etcd",
		"controller.quorum.voter=1@a:1":                     "the nearest is controller.quorum.voters",
		"create.topic.policy.class.name=":                   "Java classes",
		"etcd.endpoints=a:1 controller.quorum.voters=1@a:2": "etcd.endpoints",
	} {
		_, warnings, err := FromMap(pairs(given))
		if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("%s: warnings %q, error %v; want one with %q", given, warnings, err, want)
		}
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	const voter = "controller.quorum.voters=1@a:9093 "
	for given, want := range map[string]string{
		"num.partitions=three":                       `num.partitions is "three"`,
		"num.partitions=0":                           "num.partitions",
		"num.partitions=":                            "num.partitions",
		"num.partitions=2147483648":                  "num.partitions",
		"delete.topic.enable=yes":                    "delete.topic.enable",
		"log.retention.hours=1.5":                    "log.retention.hours",
		"log.roll.hours=0":                           "log.roll.hours",
		"log.cleaner.min.cleanable.ratio=NaN":        "log.cleaner.min.cleanable.ratio",
		"log.level=loud":                             "log.level",
		"log.dirs=":                                  "log.dirs",
		"log.dirs=a,./a/":                            "log.dirs",
		"etcd.prefix=/":                              "etcd.prefix",
		"replica.selector.class=com.example.Mine":    "replica.selector.class",
		"node.id=1 broker.id=2":                      "broker.id",
		"listeners=localhost:9092":                   "listeners",
		"listeners=PLAINTEXT://:65536":               "listeners",
		"listeners=PLAINTEXT://:1,plaintext://:2":    "twice",
		"listeners=PLAINTEXT://:1,CONTROLLER://:1":   "twice",
		"listeners=CONTROLLER://:1":                  "needs one for clients",
		"listeners=INSIDE://:1":                      "listener.security.protocol.map",
		"advertised.listeners=PLAINTEXT://0.0.0.0:1": "advertised.listeners",
		"advertised.listeners=OTHER://a:1":           "advertised.listeners",
		"inter.broker.listener.name=OTHER":           "inter.broker.listener.name",
		"process.roles=controller":                   "controller.quorum.voters",
		"controller.quorum.voters=a:9093":            "controller.quorum.voters",
		"controller.quorum.voters=1@a:1,1@b:1":       "twice",
		voter:                                        "controller.listener.names",
		voter + "process.roles=broker":               "process.roles",
		voter + "process.roles=controller node.id=2": "node.id",
		"replica.lag.time.max.ms=100":                "replica.fetch.wait.max.ms",
		"group.consumer.session.timeout.ms=1000":     "group.consumer.min.session.timeout.ms",
	} {
		if _, _, err := FromMap(pairs(given)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", given, err, want)
		}
	}
}

func TestBadSourcesAreNamed(t *testing.T) {
	for want, sources := range map[string]Sources{
		"absent.properties": {File: filepath.Join(t.TempDir(), "absent.properties")},
		"server.properties": {File: writeFile(t, `log.dirs=c:\users`)},
		"not UTF-8":         {File: writeFile(t, "log.dirs=/caf\xe9")},
		`"node.id"`:         {Overrides: []string{"node.id"}},
	} {
		if _, _, err := Load(sources); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}

func TestAMalformedOverrideDoesNotShowItsValue(t *testing.T) {
	for _, override := range []string{"ssl.key.password:hunter2", "ssl.key.password hunter2", "=hunter2"} {
		if _, _, err := Load(Sources{Overrides: []string{override}}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", override, err)
		}
	}
}

func TestHugeTimesMeanNever(t *testing.T) {
	s := server(t, "replica.lag.time.max.ms="+maxLong+" offsets.retention.minutes="+maxInt)
	equal(t, "lag", s.ReplicaLagTimeMax, time.Duration(1<<63-1))
	equal(t, "retention", s.OffsetsRetention, time.Duration(1<<63-1))
}
