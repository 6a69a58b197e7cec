//go:build compat

package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

const workerSettings = `
bootstrap.servers=%s
listeners=http://%s
group.id=connect
plugin.discovery=service_load
key.converter=org.apache.kafka.connect.storage.StringConverter
value.converter=org.apache.kafka.connect.storage.StringConverter
config.storage.topic=connect-configs
offset.storage.topic=connect-offsets
status.storage.topic=connect-status
config.storage.replication.factor=1
offset.storage.replication.factor=1
status.storage.replication.factor=1
exactly.once.source.support=enabled
consumer.isolation.level=read_committed
scheduled.rebalance.max.delay.ms=0
`

func TestConnectCarriesAFileFromSourceToSink(t *testing.T) {
	c := startSite(t, 1)
	rest := must(c.Reserve())(t)
	worker := tempFile(t, "worker.properties", fmt.Sprintf(workerSettings, c.Bootstrap(), rest))
	start := func() *process {
		return java(t, connectJars, "org.apache.kafka.connect.cli.ConnectDistributed", worker).start()
	}
	source, sink := tempFile(t, "source.txt", numbers(0, 500)), filepath.Join(t.TempDir(), "sink.txt")
	arrives := func(want string) {
		t.Helper()
		var got []byte
		eventually(t, "the sink's file is as long as the source's", func() bool {
			got, _ = os.ReadFile(sink)
			return len(got) >= len(want)
		})
		equal(t, "the sink's file", string(got), want)
	}

	first := start()
	putConnector(t, rest, "source", map[string]string{"connector.class": "FileStreamSource", "file": source, "topic": "carried"})
	putConnector(t, rest, "sink", map[string]string{"connector.class": "FileStreamSink", "file": sink, "topics": "carried"})
	arrives(numbers(0, 500))

	// All that a second worker knows of the connectors and their progress comes from the broker.
	first.stop()
	succeed(t, os.WriteFile(source, []byte(numbers(0, 1000)), 0o600))
	start()
	arrives(numbers(0, 1000))
}

func putConnector(t *testing.T, worker, name string, config map[string]string) {
	t.Helper()
	body := must(json.Marshal(config))(t)
	eventually(t, "the worker takes connector "+name, func() bool {
		url := "http://" + worker + "/connectors/" + name + "/config"
		req := must(http.NewRequestWithContext(t.Context(), http.MethodPut, url, bytes.NewReader(body)))(t)
		req.Header.Set("Content-Type", "application/json")
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusCreated || resp.StatusCode == http.StatusOK
	})
}
