package broker

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"sazava/protocol"
	"sazava/protocol/peer"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds waits that only a bug makes long.
const patience = 2 * time.Minute

func testContext(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// startBroker starts a lone broker that stops with the test. Settings are key=value.
func startBroker(t *testing.T, settings ...string) *Broker {
	t.Helper()
	defaults := []string{"listeners=PLAINTEXT://127.0.0.1:0", "log.dirs=" + t.TempDir(), "group.initial.rebalance.delay.ms=0"}
	logger := zerolog.New(zerolog.NewTestWriter(t)).Level(zerolog.WarnLevel)
	b, err := Start(testContext(t), Config{Overrides: append(defaults, settings...), Logger: logger})
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

// restartBroker stops b, and starts another on its data and port.
func restartBroker(t *testing.T, b *Broker, settings ...string) *Broker {
	t.Helper()
	must(t, b.Close())
	return startBroker(t, append(settings, "listeners=PLAINTEXT://"+b.Addr(), "log.dirs="+strings.Join(b.static.LogDirs, ","))...)
}

// connect returns a bare connection, which sends each request at the version set on it.
func connect(t *testing.T, b *Broker) peer.Conn {
	t.Helper()
	return connectTo(t, b, b.Addr())
}

func connectTo(t *testing.T, b *Broker, address string) peer.Conn {
	t.Helper()
	var conn peer.Conn
	eventually(t, "a connection", func() bool { // on a saturated machine a dial can time out
		var err error
		conn, err = protocol.Dial(testContext(t), protocol.Peer{
			Address: address, ClusterID: b.image().ClusterID, NodeID: b.static.NodeID, MaxResponseBytes: 1 << 30,
		})
		return err == nil
	})
	t.Cleanup(func() { must(t, conn.Close()) })
	return conn
}

// A typedRequest is any of kmsg's requests.
type typedRequest[Response kmsg.Response] interface {
	RequestWith(context.Context, kmsg.Requestor) (Response, error)
}

// request sends req, at the version set on it, on a connection of its own.
func request[Response kmsg.Response](t *testing.T, b *Broker, req typedRequest[Response]) Response {
	t.Helper()
	resp, err := req.RequestWith(testContext(t), connect(t, b))
	must(t, err)
	return resp
}

// newClient returns a franz-go client that closes with the test.
func newClient(t *testing.T, b *Broker, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(b.Addr()), kgo.MetadataMinAge(10 * time.Millisecond)}, opts...)...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// createTopic returns the new topic's id. Configs are key=value.
func createTopic(t *testing.T, b *Broker, name string, partitions int32, configs ...string) [16]byte {
	t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: 1}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	resp := request(t, b, &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: int32(patience.Milliseconds()), Topics: []kmsg.CreateTopicsRequestTopic{topic}})
	wantCode(t, resp.Topics[0].ErrorCode, nil)
	return resp.Topics[0].TopicID
}

// wantCode fails unless code is that of want, where nil is success.
func wantCode(t *testing.T, code int16, want *kerr.Error) {
	t.Helper()
	if got := kerr.TypedErrorForCode(code); got != want {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
