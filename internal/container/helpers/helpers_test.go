package helpers

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"sazava/brokertest"
	"sazava/internal/discovery"
	"sazava/internal/settings"
	"sazava/internal/testport"
)

func call(t *testing.T, line string) (string, error) {
	var out strings.Builder
	words := strings.Fields(line)
	err := Run(t.Context(), words[0], words[1:], []string{"SET=1", "EMPTY="}, &out)
	return out.String(), err
}

func closedPort(t *testing.T) string {
	port, err := testport.Reserve()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { port.Close() })
	return strconv.Itoa(port.Number)
}

func TestOutcomes(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, _, _ := r.BasicAuth(); r.URL.Path != "/config" || user != "ann" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	t.Cleanup(registry.Close)
	_, open, _ := net.SplitHostPort(registry.Listener.Addr().String())
	broker, closed, dir := brokertest.Start(t, 1).Addrs()[0], closedPort(t), t.TempDir()
	for line, want := range map[string]string{
		"cub kafka-ready -b " + broker + " 1 30":                                  "",
		"ub kafka-ready 1 30 --bootstrap_broker_list=" + broker:                   "",
		"cub kafka-ready -b " + broker + " 2 2":                                   "1 of 2 brokers",
		"cub kafka-ready -b 127.0.0.1:" + closed + " 1 0":                         "gave up",
		"cub kafka-ready 1 1":                                                     "-b",
		"cub zk-ready 127.0.0.1:" + closed + ",127.0.0.1:" + open + "/k 30":       "",
		"cub sr-ready 127.0.0.1 " + open + " 30 --username ann --password secret": "",
		"cub sr-ready 127.0.0.1 " + open + " 2":                                   "401",
		"dub wait 127.0.0.1 " + open + " soon":                                    "number of seconds",
		"wait-for-port --host=127.0.0.1 --timeout=30 " + open:                     "",
		"wait-for-port -h 127.0.0.1 -t 0 " + closed:                               "gave up",
		"wait-for-port -h 127.0.0.1 --state free " + closed:                       "",
		"wait-for-port -h 127.0.0.1 --state free -t 0 " + open:                    "gave up",
		"dub ensure-atleast-one EMPTY SET":                                        "",
		"dub ensure EMPTY":                                                        "EMPTY is required",
		"dub path " + dir + " writable":                                           "",
		"ub path " + dir + "/none existence":                                      "no such file",
		"dub template /etc/confluent/docker/kafka.properties.template out":        "",
		"dub template /mine.template out":                                         "no template engine",
		"cub none":                                                                "the commands are",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			if _, err := call(t, line); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
	if out, err := call(t, "cub listeners A://a:1,B://b:2"); out != "A://0.0.0.0:1,B://0.0.0.0:2\n" {
		t.Errorf("listeners gives %q, %v", out, err)
	}
}

func TestABrokerRunsAloneBesideTheStandIn(t *testing.T) {
	port, file := closedPort(t), filepath.Join(t.TempDir(), "zookeeper.properties")
	if err := os.WriteFile(file, []byte("clientPortAddress=127.0.0.1\r\nclientPort="+port), 0o600); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- Run(ctx, "zookeeper-server-start", []string{file}, nil, io.Discard) }()
	if _, err := call(t, "cub zk-ready 127.0.0.1:"+port+" 30"); err != nil {
		t.Error(err)
	}
	node, _, err := settings.FromMap(map[string]string{"zookeeper.connect": "127.0.0.1:" + port})
	if err != nil {
		t.Fatal(err)
	}
	if directory, err := discovery.Open(t.Context(), discovery.Options{Settings: node, StoredID: -1}); directory != nil || err != nil {
		t.Errorf("the broker finds %v, %v", directory, err)
	}
	stop()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestEnsureTopic(t *testing.T) {
	save := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	properties := save("bootstrap.servers=" + brokertest.Start(t, 1).Addrs()[0])
	const topic = "topics:\n  - name: t\n    partitions: 2\n    replicationFactor: 1\n    config:\n      retention.ms: 604800001"
	for _, c := range []struct{ flag, file, want string }{
		{"", topic, "does not exist"},
		{"--create_if_not_exists", topic, ""},
		{"", topic, ""},
		{"--create_if_not_exists", strings.Replace(topic, ": 2", ": 3", 1), "has 2 partitions"},
		{"", topic + "0", `"retention.ms" is "604800001"`},
		{"", strings.Replace(topic, "config", "configs", 1), "line 5"},
	} {
		_, err := call(t, "cub ensure-topic "+properties+" "+save(c.file)+" 30 "+c.flag)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
