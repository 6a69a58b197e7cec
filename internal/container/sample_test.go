package container

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"sazava/internal/settings"
)

const editedFile = "/opt/kafka/config/server.properties"

// withSample edits the sample as sed would, with pairs of a pattern and its replacement.
func withSample(t *testing.T, environ string, edits ...string) service {
	raw, err := os.ReadFile("../../docker/server.properties")
	if err != nil {
		t.Fatal(err)
	}
	text := string(raw)
	for i := 0; i < len(edits); i += 2 {
		text = regexp.MustCompile("(?m)"+edits[i]).ReplaceAllString(text, edits[i+1])
	}
	return service{environ: environ, files: map[string]string{sampleFile: string(raw), editedFile: text}}
}

func TestAnUntouchedSampleChangesNothing(t *testing.T) {
	for _, environ := range []string{"", "KAFKA_CFG_NODE_ID=3 KAFKA_CFG_ADVERTISED_LISTENERS=SSL://a:1", "KAFKA_ZOOKEEPER_CONNECT=zk:2181"} {
		want, _ := service{environ: environ}.translate()
		for _, edits := range [][]string{nil, {`^#.*\n`, ""}, {`\n`, "\r\n"}} {
			s := withSample(t, environ, edits...)
			s.files["/opt/bitnami/kafka/config/server.properties"] = s.files[editedFile]
			if got, err := s.translate(); !reflect.DeepEqual(got, want) {
				t.Errorf("%s %q: got %v, %v", environ, edits, got, err)
			}
		}
	}
}

func TestEditsOfTheSampleTakeEffect(t *testing.T) {
	for want, edits := range map[string][]string{
		"num.partitions=6 node.id= listeners=PLAINTEXT://:9092": {`^num.partitions=1`, "num.partitions=6"},
		"log.dirs=/data":           {`/tmp/kraft-combined-logs`, "/data"},
		"log.dirs=/old":            {`/tmp/kafka-logs`, "/old"},
		"log.dirs=/tmp/kafka-logs": {`\z`, "log.dirs=/tmp/kafka-logs"},
		"advertised.listeners=PLAINTEXT://host:19092 listeners=PLAINTEXT://:9092,CONTROLLER://:9093": {`^advertised.listeners=.*`, "advertised.listeners=PLAINTEXT://host:19092"},
		"listeners=PLAINTEXT://:29092,CONTROLLER://:9093 controller.listener.names=CONTROLLER":       {`9092`, "29092"},
		"node.id=1 listeners=PLAINTEXT://:9092,CONTROLLER://:9093":                                   {`1@localhost:9093`, "1@a:9093,2@b:9093,3@c:9093"},
		"node.id=2 broker.id= zookeeper.connect= controller.listener.names=CONTROLLER":               {`1@localhost:9093`, "1@a:9093,2@b:9093,3@c:9093", `^node.id=.*`, "node.id=2"},
		"node.id=1 controller.quorum.bootstrap.servers=a:9093 controller.listener.names=CONTROLLER":  {`servers=localhost`, "servers=a"},
		"broker.id=0 node.id= zookeeper.connect=zk:2181 listeners=PLAINTEXT://:9092 advertised.listeners=PLAINTEXT://kafka:1": {
			`localhost:2181`, "zk:2181", `#advertised.listeners=.*`, "advertised.listeners=PLAINTEXT://kafka:1",
		},
	} {
		s := withSample(t, "", edits...)
		s.file = editedFile
		got, err := s.translate()
		if err != nil {
			t.Fatal(err)
		}
		for pair := range strings.FieldsSeq(want) {
			if key, text, _ := strings.Cut(pair, "="); got.Settings[key] != text {
				t.Errorf("%q: %s is %q, not %q", edits, key, got.Settings[key], text)
			}
		}
		node, _, err := settings.FromMap(got.Settings)
		if err != nil || len(node.Listeners) != 1 || !node.IsBroker || !node.IsController {
			t.Errorf("%q gives %v, %v", edits, got.Settings, err)
		}
	}
}
