package broker

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/extension"
	"sazava/internal/metadata"
	"sazava/storage/tier/s3/s3test"
)

// newObjectStore returns one on loopback, and the settings of a broker that uses it.
func newObjectStore(t *testing.T) (store *s3test.Store, settings []string) {
	store = new(s3test.Store)
	server := httptest.NewServer(store)
	t.Cleanup(server.Close)
	for key, value := range s3test.Settings(server.URL) {
		settings = append(settings, key+"="+value)
	}
	return store, slices.Clip(append(settings, "remote.log.manager.task.interval.ms=20", "rsm.config.key.prefix=some/prefix/",
		"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1"))
}

func createTieredTopic(t *testing.T, b *Broker, name string, partitions int32) {
	t.Helper()
	createTopic(t, b, name, partitions, "remote.storage.enable=true", "local.retention.bytes=0", "retention.ms=-1")
}

func offsetOf(t *testing.T, b *Broker, topic string, timestamp int64) int64 {
	t.Helper()
	answer := listOffsetsAt(t, b, 11, topic, kmsg.ListOffsetsRequestTopicPartition{Timestamp: timestamp, CurrentLeaderEpoch: -1})
	wantCode(t, answer.ErrorCode, nil)
	return answer.Offset
}

func awaitOffloaded(t *testing.T, b *Broker, topic string, end int64) {
	t.Helper()
	p, err := b.replicas.Partition(topic, 0)
	must(t, err)
	eventually(t, "the records to leave the disk", func() bool { return p.Offsets().LocalStart == end })
}

func TestListOffsetsCoversBothTiers(t *testing.T) {
	t.Parallel()
	store, settings := newObjectStore(t)
	b := startBroker(t, settings...)
	createTieredTopic(t, b, "t", 1)
	if got := []int64{offsetOf(t, b, "t", -5), offsetOf(t, b, "t", -6)}; !slices.Equal(got, []int64{-1, -1}) {
		t.Fatalf("before any copy: %v", got)
	}
	produceAtTimes(t, b, "t", 1000, 9000, 2000)
	awaitOffloaded(t, b, "t", 3)
	produceAtTimes(t, b, "t", 4000, 8000)
	awaitOffloaded(t, b, "t", 5)
	store.Obey(func(method, _ string) s3test.Fault { return map[string]s3test.Fault{"PUT": s3test.Fail}[method] })
	produceAtTimes(t, b, "t", 5000, 8500)
	expect := func(offsets map[int64]int64) {
		for timestamp, want := range offsets {
			if got := offsetOf(t, b, "t", timestamp); got != want {
				t.Errorf("for %d: got %d, want %d", timestamp, got, want)
			}
		}
	}
	expect(map[int64]int64{-1: 7, -2: 0, -3: 1, -4: 5, -5: 4, -6: 5, 0: 0, 1001: 1, 9001: -1})
	var offsets kadm.Offsets
	offsets.AddOffset("t", 0, 2, -1)
	deleted, err := kadm.NewClient(newClient(t, b)).DeleteRecords(testContext(t), offsets)
	must(t, err)
	must(t, deleted.Error())
	expect(map[int64]int64{-2: 2, -3: 6, 0: 2, 2001: 3, 4001: 4, 8001: 6})
}

func readCommitted(t *testing.T, b *Broker, topic string, count int) (values []string) {
	t.Helper()
	client := newClient(t, b, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	for ctx := testContext(t); len(values) < count; {
		fetches := client.PollFetches(ctx)
		must(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { values = append(values, string(r.Value)) })
	}
	return values
}

func transact(t *testing.T, b *Broker, topic string, outcome kgo.TransactionEndTry, value string) {
	t.Helper()
	client := newClient(t, b, kgo.TransactionalID(value), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	must(t, client.BeginTransaction())
	must(t, client.ProduceSync(testContext(t), &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr())
	must(t, client.EndTransaction(testContext(t), outcome))
}

func TestATopicComesBackFromTheBucketAlone(t *testing.T) {
	t.Parallel()
	store, settings := newObjectStore(t)
	old := startBroker(t, settings...)
	createTieredTopic(t, old, "t", 2)
	createTieredTopic(t, old, "t-2", 1)
	transact(t, old, "t-2", kgo.TryCommit, "other")
	old = restartBroker(t, old, settings...) // so that the records have an epoch that the new cluster has not reached
	for i, outcome := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} {
		transact(t, old, "t", outcome, fmt.Sprint(i))
		awaitOffloaded(t, old, "t", int64(2*i+2))
	}
	awaitOffloaded(t, old, "t-2", 2)
	must(t, old.Close())
	before := store.Keys("/t-")

	b := startBroker(t, settings...)
	restore := func(q extension.Restore) (*extension.Restored, error) {
		answer, err := extension.Ask(testContext(t), newClient(t, b), extension.Question{Restore: &q})
		return answer.Restored, err
	}
	wantRefusal := func(q extension.Restore, words string) {
		t.Helper()
		if _, err := restore(q); err == nil || !strings.Contains(err.Error(), words) {
			t.Fatalf("%+v: got %v, want %q", q, err, words)
		}
	}
	wantRefusal(extension.Restore{Topic: "absent"}, "has no topic")
	wantRefusal(extension.Restore{Topic: "../t"}, "../t")
	restored, err := restore(extension.Restore{Topic: "t"})
	if must(t, err); !slices.Equal(restored.Partitions, []extension.Span{{End: 6}, {Partition: 1}}) {
		t.Fatalf("got %+v", restored)
	}
	transact(t, b, "t", kgo.TryCommit, "new")
	awaitOffloaded(t, b, "t", 8)
	b = restartBroker(t, b, settings...)
	if got := readCommitted(t, b, "t", 3); !slices.Equal(got, []string{"0", "2", "new"}) {
		t.Fatalf("got %q", got)
	}

	wantRefusal(extension.Restore{Topic: "t", As: "u"}, restored.Source)
	first := store.Keys(restored.Source + "/0/")[0]
	content := store.Object(first)
	store.SetObject(first, nil)
	again := extension.Restore{Topic: "t", As: "u", From: restored.Source, DryRun: true}
	wantRefusal(again, "missing")
	again.SkipMissing = true
	if restored, err := restore(again); err != nil || restored.Partitions[0].Start == 0 || b.image().Topic("u") != nil {
		t.Fatalf("got %+v, %v", restored, err)
	}
	store.SetObject(first, content)

	// The deletion is stored, and the broker stops before it can delete an object.
	store.Obey(func(method, _ string) s3test.Fault { return map[string]s3test.Fault{"DELETE": s3test.Fail}[method] })
	id := b.image().Topic("t").ID
	must(t, b.controller.DeleteTopics(testContext(t), []metadata.TopicRef{{ID: id}})[0].Err)
	must(t, b.Close())
	store.Obey(nil)
	b = restartBroker(t, b, settings...)
	eventually(t, "the topic to be forgotten", func() bool { return b.image().TierEntry(id).Name == "" })
	if after := store.Keys("/t-"); !slices.Equal(after, before) {
		t.Fatalf("the bucket has %q, want the other cluster's %q", after, before)
	}
}

func TestAStoreThatIsDownShowsAsATroubleAndAMetric(t *testing.T) {
	t.Parallel()
	store, settings := newObjectStore(t)
	b := startBroker(t, append(settings, anyHTTPPort)...)
	createTieredTopic(t, b, "t", 1)
	store.Obey(func(string, string) s3test.Fault { return s3test.Throttle })
	produceAtTimes(t, b, "t", 1000)
	const pending = `sazava_tier_pending_bytes{partition="0",topic="t"}`
	eventually(t, "the trouble", func() bool {
		return slices.Contains(holding(b, time.Now()), "tier_failing") && scrape(t, b)[pending] > 0
	})
	store.Obey(nil)
	eventually(t, "its end", func() bool {
		series := scrape(t, b)
		return len(holding(b, time.Now())) == 0 && series[pending] == 0 && series["sazava_tier_remote_bytes"] > 0
	})
	awaitOffloaded(t, b, "t", 1)

	b = restartBroker(t, b)
	eventually(t, "a broker without the store to say so", func() bool { return slices.Contains(holding(b, time.Now()), "tier_not_set_up") })
	wantCode(t, request(t, b, fetchFromStart(12, "t", [16]byte{})).Topics[0].Partitions[0].ErrorCode, kerr.KafkaStorageError)
}

func TestAWrongStoreIsReportedAtTheStart(t *testing.T) {
	t.Parallel()
	_, settings := newObjectStore(t)
	for wrong, words := range map[string]string{
		"s3.bucket.name=other": "NoSuchBucket", "aws.access.key.id=other": "InvalidAccessKeyId", "s3.bucket.name=s3://records": "no s3://", "s3.bucket.name=": "needs",
		"s3.endpoint.url=127.0.0.1:9000": "http://", "s3.endpoint.url=http://me:" + s3test.SecretKey + "@127.0.0.1": "no login", "aws.secret.access.key=": "both",
		"backend.class=io.aiven.kafka.tieredstorage.storage.gcs.GcsStorage": "only S3",
	} {
		_, err := Start(testContext(t), Config{Overrides: append(settings, "listeners=PLAINTEXT://127.0.0.1:0", "log.dirs="+t.TempDir(), "rsm.config.storage."+wrong)})
		if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), s3test.SecretKey) {
			t.Errorf("with %s: got %v, want %q", wrong, err, words)
		}
	}

	// A broker that has partitions to serve starts all the same, and so does one whose store is only down.
	used := startBroker(t, settings...)
	must(t, used.Close())
	for dir, wrong := range map[string][2]string{
		used.static.LogDirs[0]: {"aws.access.key.id=other", "InvalidAccessKeyId"}, t.TempDir(): {"s3.endpoint.url=http://" + reservePort(t), "connection refused"},
	} {
		var log bytes.Buffer
		b, err := Start(testContext(t), Config{
			Logger: zerolog.New(zerolog.SyncWriter(&log)), Overrides: append(settings, "listeners=PLAINTEXT://127.0.0.1:0", "log.dirs="+dir, "rsm.config.storage."+wrong[0]),
		})
		must(t, err)
		troubles := holding(b, time.Now())
		described, err := kadm.NewClient(newClient(t, b)).DescribeBrokerConfigs(testContext(t), 1)
		must(t, err)
		must(t, b.Close())
		for _, config := range described[0].Configs {
			log.WriteString(config.MaybeValue())
		}
		if !slices.Contains(troubles, "tier_failing") || !strings.Contains(log.String(), wrong[1]) || strings.Contains(log.String(), s3test.SecretKey) {
			t.Errorf("with %s: troubles %v, log and settings %s", wrong[0], troubles, &log)
		}
	}
}

func TestTieringIsTurnedOffOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	store, settings := newObjectStore(t)
	b := startBroker(t, settings...)
	createTieredTopic(t, b, "t", 1)
	produceAtTimes(t, b, "t", 1000, 2000)
	awaitOffloaded(t, b, "t", 2)
	replace := func(configs ...kmsg.AlterConfigsRequestResourceConfig) int16 {
		resource := kmsg.AlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: "t", Configs: configs}
		return request(t, b, &kmsg.AlterConfigsRequest{Resources: []kmsg.AlterConfigsRequestResource{resource}}).Resources[0].ErrorCode
	}
	wantCode(t, replace(), kerr.InvalidConfig)
	wantCode(t, replace(kmsg.AlterConfigsRequestResourceConfig{Name: "remote.log.delete.on.disable", Value: new("true")}), nil)
	eventually(t, "the objects to go", func() bool { return len(store.Keys("/0/")) == 0 })
	if start := offsetOf(t, b, "t", -2); start != 2 {
		t.Fatalf("the log starts at %d", start)
	}
}

func TestAShareGroupReadsAcrossBothTiers(t *testing.T) {
	t.Parallel()
	store, settings := newObjectStore(t)
	b := startBroker(t, shareSettings(settings...)...)
	configureQueue(t, b, "share.auto.offset.reset=by_duration:PT1H", "share.isolation.level=read_committed",
		"errors.deadletterqueue.topic.name=dlq.t", "errors.deadletterqueue.copy.record.enable=true")
	createTopic(t, b, "dlq.t", 1, "errors.deadletterqueue.group.enable=true")
	createTieredTopic(t, b, "t", 1)
	for i, outcome := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} {
		transact(t, b, "t", outcome, fmt.Sprint("job ", i))
		awaitOffloaded(t, b, "t", int64(2*i+2))
	}
	store.Obey(func(method, _ string) s3test.Fault { return map[string]s3test.Fault{"PUT": s3test.Fail}[method] })
	id := b.image().Topic("t").ID
	enqueue(t, b, id, 2)
	ann := joinQueue(t, b, "ann", id)
	ann.want(1, "0-0x1")
	ann.want(1, "4-4x1", ack(0, 0, accept))
	ann.want(2, "6-7x1", ack(4, 4, reject))
	ann.acknowledge(nil, ack(6, 7, accept))
	eventually(t, "the dead letter", func() bool { return queueOffsets(t, b) == "8+0" })
	if letters := readAll(t, b, "dlq.t", 0, false); len(letters) != 1 || string(letters[0].Value) != "job 2" {
		t.Fatalf("the dead letters are %v", letters)
	}

	wantErrors(t, request(t, b, changeRequest(kmsg.IncrementalAlterConfigsRequestResource{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: metadata.ShareStateTopic,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "remote.storage.enable", Value: new("true")}},
	})), kerr.InvalidConfig)
}

func TestTheConsoleShowsAndReadsBothTiers(t *testing.T) {
	t.Parallel()
	store, settings := newObjectStore(t)
	b := startBroker(t, append(settings, anyHTTPPort)...)
	createTieredTopic(t, b, "t", 1)
	write := func(values ...string) {
		insist(t, connect(t, b), produceTo(13, "", b.image().Topic("t").ID, batchOf(nil, values...)))
	}
	write("a", "b")
	awaitOffloaded(t, b, "t", 2)
	store.Obey(func(method, _ string) s3test.Fault { return map[string]s3test.Fault{"PUT": s3test.Fail}[method] })
	write("c")
	v := &visitor{t: t, broker: b}
	page := v.want(http.StatusOK, "topic?name=t")
	for _, want := range []string{`"tiered":true`, `"start":0,"watermark":3,`, `"localStart":2,"copiedEnd":2`} {
		if !strings.Contains(page, want) {
			t.Errorf("no %s in %s", want, page)
		}
	}
	if got := slices.Sorted(slices.Values(v.records("topic=t&seek=oldest").values())); !slices.Equal(got, []string{"a", "b", "c"}) {
		t.Fatalf("got %q", got)
	}
}

func TestACloneInTheSameBucketDeletesNothing(t *testing.T) {
	t.Parallel()
	store, settings := newObjectStore(t)
	b := startBroker(t, settings...)
	createTieredTopic(t, b, "t", 1)
	createTieredTopic(t, b, "u", 1)
	for _, topic := range []string{"t", "u"} {
		produceAtTimes(t, b, topic, 1000, 2000)
		awaitOffloaded(t, b, topic, 2)
	}
	must(t, b.Close())
	dir := filepath.Join(t.TempDir(), "clone")
	must(t, os.CopyFS(dir, os.DirFS(b.static.LogDirs[0])))
	before := store.Keys("/0/")

	b = restartBroker(t, b, settings...)
	clone := startBroker(t, append(settings, "log.dirs="+dir)...)
	must(t, clone.controller.DeleteTopics(testContext(t), []metadata.TopicRef{{ID: clone.image().Topic("u").ID}})[0].Err)
	produceAtTimes(t, clone, "t", 3000)
	var offsets kadm.Offsets
	offsets.AddOffset("t", 0, 2, -1)
	_, err := kadm.NewClient(newClient(t, clone)).DeleteRecords(testContext(t), offsets)
	must(t, err)
	for _, one := range []*Broker{b, clone} {
		eventually(t, "each to report the other", func() bool {
			_, cause := one.tier.Failures()
			return cause != nil && strings.Contains(cause.Error(), "clone") && slices.Contains(holding(one, time.Now()), "tier_failing")
		})
	}
	must(t, clone.Close())
	if after := store.Keys("/0/"); !slices.Equal(after, before) {
		t.Fatalf("the bucket has %q, want %q", after, before)
	}
}

func TestAShareSessionLooksAgainAtRecordsInTheStore(t *testing.T) {
	t.Parallel()
	store, settings := newObjectStore(t)
	b := startBroker(t, shareSettings(append(settings, "remote.log.reader.threads=1", "remote.log.reader.max.pending.tasks=1")...)...)
	configureQueue(t, b, "share.auto.offset.reset=earliest")
	for _, topic := range []string{"t", "running", "queued"} {
		createTieredTopic(t, b, topic, 1)
		produceAtTimes(t, b, topic, 1000)
		awaitOffloaded(t, b, topic, 1)
	}
	// Other partitions fill the queue of downloads, so the session's is not begun, and nothing will wake it.
	gate := make(chan struct{})
	release := sync.OnceFunc(func() { close(gate) })
	defer release()
	store.Obey(func(method, _ string) s3test.Fault {
		if method == http.MethodGet {
			<-gate
		}
		return s3test.None
	})
	for _, topic := range []string{"running", "queued"} {
		fetch := fetchFromStart(12, topic, [16]byte{})
		fetch.MaxWaitMillis = 0
		wantCode(t, request(t, b, fetch).Topics[0].Partitions[0].ErrorCode, nil)
	}
	ann := joinQueue(t, b, "ann", b.image().Topic("t").ID)
	acquires := func() (count int) {
		for _, topic := range send(t, ann.conn, ann.fetching(1, 100)).Topics {
			for _, p := range topic.Partitions {
				count += len(p.AcquiredRecords)
			}
		}
		return count
	}
	for range 3 {
		if acquires() > 0 {
			t.Fatal("a record came while the store did not answer")
		}
	}
	release()
	eventually(t, "the record", func() bool { return acquires() > 0 })
}

// SeaweedFS makes a bucket at the first write to it.
func TestNothingIsWrittenToABucketThatDoesNotExist(t *testing.T) {
	t.Parallel()
	_, settings := newObjectStore(t)
	var writes atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			writes.Add(1)
			return
		}
		http.Error(w, "<Error><Code>NoSuchBucket</Code></Error>", http.StatusNotFound)
	}))
	t.Cleanup(server.Close)
	b := startBroker(t, settings...)
	createTieredTopic(t, b, "t", 1)
	b = restartBroker(t, b, append(settings, "rsm.config.storage.s3.endpoint.url="+server.URL)...)
	eventually(t, "the probe and the beacon to fail", func() bool {
		names, _ := b.tier.Failures()
		return slices.Contains(names, "the store") && slices.Contains(names, "the broker's beacon")
	})
	if must(t, b.Close()); writes.Load() > 0 {
		t.Fatalf("there were %d writes", writes.Load())
	}
}
