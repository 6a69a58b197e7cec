package broker

import (
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/internal/metadata"
	"sazava/internal/testport"
)

const anyHTTPPort = "http.listener=127.0.0.1:0"

func httpGet(t *testing.T, address, path string) (status int, body string) {
	t.Helper()
	req, err := http.NewRequestWithContext(testContext(t), http.MethodGet, "http://"+address+path, nil)
	must(t, err)
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	must(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	return resp.StatusCode, string(text)
}

// scrape returns each series, spelt as Prometheus reads it, with its value.
func scrape(t *testing.T, b *Broker) map[string]float64 {
	t.Helper()
	status, body := httpGet(t, b.HTTPAddr(), "/metrics")
	if status != http.StatusOK {
		t.Fatalf("/metrics: %d %s", status, body)
	}
	series := map[string]float64{}
	for line := range strings.Lines(body) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			must(t, err)
			series[line[:at]] = value
		}
	}
	return series
}

func TestHTTPRoutesExistOnlyWhenSwitchedOn(t *testing.T) {
	t.Parallel()
	plain := startBroker(t, anyHTTPPort, "http.console.enable=false")
	profiled := startBroker(t, anyHTTPPort, "http.pprof.enable=true")
	for path, want := range map[string][2]int{
		"/healthz": {200, 200}, "/readyz": {200, 200}, "/metrics": {200, 200},
		"/debug/pprof/mutex": {404, 200}, "/debug/pprof/block": {404, 200}, "/debug/pprof/heap": {404, 200},
		"/debug/pprof/cmdline": {404, 404}, "/debug/vars": {404, 404}, "/debug/requests": {404, 404},
	} {
		for i, b := range []*Broker{plain, profiled} {
			if got, _ := httpGet(t, b.HTTPAddr(), path); got != want[i] {
				t.Errorf("%s of broker %d: %d, want %d", path, i, got, want[i])
			}
		}
	}
}

func TestATakenHTTPPortStopsTheStartOnlyIfItWasSet(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	var log strings.Builder
	config := Config{
		Overrides:           []string{"listeners=PLAINTEXT://127.0.0.1:0", "log.dirs=" + t.TempDir()},
		DefaultHTTPListener: taken.Addr().String(), Logger: zerolog.New(zerolog.SyncWriter(&log)),
	}
	b, err := Start(testContext(t), config)
	must(t, err)
	must(t, b.Close())
	if b.HTTPAddr() != "" || !strings.Contains(log.String(), "set http.listener") {
		t.Errorf("serves %q, and logged %s", b.HTTPAddr(), &log)
	}
	config.Overrides = append(config.Overrides, "http.listener="+taken.Addr().String())
	if _, err := Start(testContext(t), config); err == nil || !strings.HasPrefix(err.Error(), "http.listener: ") {
		t.Errorf("got %v", err)
	}
}

func TestMetricsFollowRecordsAndLag(t *testing.T) {
	t.Parallel()
	b, ctx := startBroker(t, anyHTTPPort, "offsets.topic.num.partitions=1"), testContext(t)
	createTopic(t, b, "orders", 1)
	client := newClient(t, b, kgo.ConsumeTopics("orders"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	for range 10 {
		must(t, client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Value: make([]byte, 100)}).FirstErr())
	}
	for read := 0; read < 10; {
		fetches := client.PollFetches(ctx)
		must(t, fetches.Err())
		read += fetches.NumRecords()
	}
	var offsets kadm.Offsets
	offsets.AddOffset("orders", 0, 3, -1)
	must(t, kadm.NewClient(client).CommitAllOffsets(ctx, `bill"ing`, offsets))
	client.Close()

	var got map[string]float64
	eventually(t, "the connections to close", func() bool {
		got = scrape(t, b)
		return got[`sazava_connections{listener="PLAINTEXT"}`] == 1 // createTopic's
	})
	size := got[`sazava_topic_size_bytes{topic="orders"}`]
	for series, want := range map[string]float64{
		`sazava_ready`: 1, `sazava_controller`: 1, `sazava_leaders`: 2, `sazava_group_lag_complete`: 1,
		`sazava_requests_total{api="Produce"}`:                       10,
		`sazava_request_duration_seconds_count{api="Produce"}`:       1,
		`sazava_request_duration_seconds_count{api="CreateTopics"}`:  1,
		`sazava_topic_records_in_total{topic="orders"}`:              10,
		`sazava_topic_bytes_in_total{topic="orders"}`:                size,
		`sazava_topic_bytes_out_total{topic="orders"}`:               size,
		`sazava_group_lag_records{group="bill\"ing",topic="orders"}`: 7,
	} {
		if got[series] != want || want == 0 {
			t.Errorf("%s is %v, want %v", series, got[series], want)
		}
	}
	asked := []metadata.TopicPartition{{Topic: "orders"}, {Topic: "orders", Partition: 1}}
	local := b.peers.Watermarks(ctx, b.replicas, 1, asked)
	if remote := b.peers.AskForWatermarks(ctx, 1, asked); len(local) != 1 || !maps.Equal(local, remote) {
		t.Errorf("the watermarks are %v, and %v to another broker", local, remote)
	}
}

func reservePort(t *testing.T) string {
	port, err := testport.Reserve()
	must(t, err)
	t.Cleanup(func() { _ = port.Close() })
	return port.Address()
}

func TestANodeThatWaitsForItsClusterIsAliveAndNotReady(t *testing.T) {
	t.Parallel()
	address := reservePort(t)
	overrides := []string{"listeners=PLAINTEXT://127.0.0.1:0", "log.dirs=" + t.TempDir(), "etcd.endpoints=" + reservePort(t), "http.listener=" + address}
	ctx, cancel := context.WithCancel(testContext(t))
	var starting sync.WaitGroup
	defer starting.Wait()
	defer cancel()
	starting.Go(func() { _, _ = Start(ctx, Config{Overrides: overrides}) })
	eventually(t, "the HTTP port", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	alive, _ := httpGet(t, address, "/healthz")
	ready, _ := httpGet(t, address, "/readyz")
	if _, text := httpGet(t, address, "/metrics"); alive != 200 || ready != 503 || !strings.Contains(text, "\nsazava_ready 0\n") {
		t.Errorf("/healthz %d, /readyz %d, /metrics %s", alive, ready, text)
	}
}

func TestAControllerIsReadyAndHasNoConsole(t *testing.T) {
	t.Parallel()
	voter := reservePort(t)
	b := startBroker(t, anyHTTPPort, "process.roles=controller", "listeners=CONTROLLER://"+voter,
		"controller.listener.names=CONTROLLER", "controller.quorum.voters=1@"+voter)
	eventually(t, "readiness", func() bool { return scrape(t, b)["sazava_ready"] == 1 })
	(&visitor{t: t, broker: b}).want(http.StatusNotImplemented, "cluster")
}
