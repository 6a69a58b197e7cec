package adopt_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/broker"
	"sazava/internal/metadata"
	"sazava/storage/vfs"
)

// value encodes that of a coordinator's record, in version 0.
func value(fields ...any) []byte { return append([]byte{0, 0}, entry(0, 0, fields...)[3:]...) }

func groupKey(kind int16, group string) []byte {
	return kbin.AppendString(kbin.AppendInt16(nil, kind), group)
}

func stateKey(kind int16, group string) []byte {
	return kbin.AppendInt32(kbin.AppendUuid(groupKey(kind, group), idOf("jobs")), 0)
}

// addLog adds a topic whose one partition has a batch for each key and value.
func (f files) addLog(topic string, keysAndValues ...[]byte) {
	var log []byte
	for i, pair := range slices.Collect(slices.Chunk(keysAndValues, 2)) {
		log = append(log, batchOf(int64(i), 3, nil, pair...)...)
	}
	if topic != metadata.OffsetsTopic {
		f.more(topicEntries(topic, 1)...)
	}
	f.label("b/"+topic+"-0", topic)
	f.segment("b/"+topic+"-0", 0, "", log)
}

// withGroups adds a streams group, a schema, and two share groups on a topic of eight records.
func withGroups(f files) files {
	const available, accepted, archived = int8(0), int8(2), int8(4)
	f.more(topicEntries("jobs", 1)...)
	f.label("b/jobs-0", "jobs")
	jobs := records(3, 0, 1, 2, 3, 4, 5, 6, 7)
	for at, size := 0, len(jobs)/8; at < 5*size; at += size { // The first five are a minute older.
		const timestampsAt = 27
		copy(jobs[at+timestampsAt:], kbin.AppendInt64(kbin.AppendInt64(nil, written-60_000), written-60_000))
		sealed(jobs[at : at+size])
	}
	f.segment("b/jobs-0", 0, "", jobs)

	initialized := value(int8(1), int8(2), idOf("jobs"), "jobs", []int32{0}, nil, int8(1), nil)
	f.addLog(metadata.OffsetsTopic,
		groupKey(11, "workers"), value(int32(4), int64(99), nil), groupKey(15, "workers"), initialized,
		groupKey(11, "waiting"), value(int32(2), int64(99), nil), groupKey(15, "waiting"), initialized,
		groupKey(17, "counter"), value(int32(5), int64(99), nil),
	)
	// Kafka stores no start before the first acknowledgement, of which "waiting" has made none.
	unstarted := value(int32(0), int32(2), int32(-1), int64(-1), written-1000, written-1000, int8(1), nil)
	read := value(int32(0), int32(3), int64(-1), int8(1), nil)
	f.addLog(metadata.ShareStateTopic,
		stateKey(0, "workers"), unstarted, stateKey(1, "workers"), read, stateKey(0, "waiting"), unstarted, stateKey(1, "waiting"), read,
		stateKey(1, "workers"), value(int32(0), int32(3), int64(0), int8(3),
			int64(0), int64(1), accepted, int16(1), nil, int64(2), int64(2), available, int16(2), nil, nil),
		stateKey(1, "workers"), value(int32(0), int32(3), int64(2), int8(3),
			int64(3), int64(3), archived, int16(1), nil, int64(5), int64(6), accepted, int16(1), nil, nil),
	)
	f.addLog("_schemas", []byte(`{"keytype":"SCHEMA","subject":"jobs-value","version":1,"magic":1}`),
		[]byte(`{"subject":"jobs-value","version":1,"id":41,"schema":"\"string\"","deleted":false}`))
	return f
}

func TestTheSettingsOfEveryKindOfGroupAreKept(t *testing.T) {
	f, want := kafkas(), map[string]string{
		"consumer.session.timeout.ms": "50000", "share.isolation.level": "read_committed",
		"errors.deadletterqueue.topic.name": "dlq.jobs", "streams.num.standby.replicas": "1",
	}
	for key, text := range want {
		f.more(config(32, "a group", key, text))
	}
	if _, image, _ := seedOf(t, f); fmt.Sprint(image.GroupConfigs("a group")) != fmt.Sprint(want) {
		t.Errorf("the group has %v", image.GroupConfigs("a group"))
	}
}

func TestABrokerServesKafkasGroupsAndSchemas(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	root := t.TempDir()
	withGroups(kafkas()).writeTo(t, vfs.OS{}, root)
	b, err := broker.Start(ctx, broker.Config{Overrides: []string{
		"node.id=1", "log.dirs=" + root + "/a," + root + "/b", "listeners=PLAINTEXT://127.0.0.1:0", "http.listener=127.0.0.1:0",
	}})
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	connect := func(options ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.Addr()), kgo.MetadataMinAge(10*time.Millisecond))...)
		check(t, err)
		t.Cleanup(client.Close)
		return client
	}
	client := connect()
	check(t, client.ProduceSync(ctx, &kgo.Record{Topic: "jobs"}).FirstErr())

	// Each is an offset and the number of its delivery.
	for group, want := range map[string]string{"workers": "2:3 4:1 7:1 8:1 ", "waiting": "5:1 6:1 7:1 8:1 "} {
		consumer, got := connect(kgo.ShareGroup(group), kgo.ConsumeTopics("jobs"), kgo.FetchMaxWait(50*time.Millisecond)), ""
		for !strings.Contains(got, "8:") && ctx.Err() == nil {
			consumer.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got += fmt.Sprintf("%d:%d ", r.Offset, r.DeliveryCount()) })
		}
		if got != want {
			t.Fatalf("%s got %q, not %q", group, got, want)
		}
	}
	if groups, err := kadm.NewClient(client).ListGroups(ctx); groups["counter"].ProtocolType != "streams" {
		t.Errorf("the groups are %v: %v", groups, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, b.RegistryURL()+"/schemas/ids/41/schema", nil)
	check(t, err)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	if schema, err := io.ReadAll(response.Body); strings.TrimSpace(string(schema)) != `"string"` {
		t.Errorf("the schema is %s: %v", schema, err)
	}
}
