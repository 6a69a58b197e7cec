package metrics

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/share"
	"sazava/internal/etcdnode"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/protocol/spec"
	"sazava/registry"
	"sazava/replication/partition"
	"sazava/storage"
	"sazava/storage/journal"
	"sazava/storage/tier"
)

// A rig is broker 1 of a cluster that a test describes.
type rig struct {
	*Metrics
	t       *testing.T
	image   *metadata.Image
	traffic map[string]partition.Traffic
	groups  []group.Summary
}

const (
	rigWatermark = 10_000
	silentBroker = 9
)

func newRig(t *testing.T, names bool) *rig {
	static, _, err := settings.FromMap(map[string]string{"min.insync.replicas": "2"})
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, image: new(metadata.Image), traffic: map[string]partition.Traffic{}}
	r.Metrics = New(Options{
		NodeID: 1, Names: names, Ready: func(context.Context) error { return nil }, Troubles: maps.All(map[string]bool{"not_ready": false}),
		Certificates: maps.All(map[string]time.Time{"SSL": time.Unix(7, 0)}), Etcd: func() *etcdnode.Node { return nil },
	})
	r.Watch(Broker{
		Image: func() *metadata.Image { return r.image }, Settings: func() *settings.Server { return static },
		Groups:       func(context.Context) ([]group.Summary, error) { return r.groups, nil },
		Shares:       func() share.Stats { return share.Stats{} },
		Damage:       func() (int64, int64) { return 2, 1 },
		Journal:      func() journal.Stats { return journal.Stats{} },
		Cleaner:      func() storage.CleanerStats { return storage.CleanerStats{} },
		FailedLogins: func() int64 { return 3 }, Denials: func() int64 { return 4 },
		FollowerLags: func() map[int32]int64 { return map[int32]int64{2: 5} },
		Transactions: func(context.Context) (int, time.Duration) { return 1, time.Minute },
		Dirs: func() []storage.DirInfo {
			dir := storage.DirInfo{Path: "/data\xff"}
			for topic := range r.image.Topics() {
				dir.Logs = append(dir.Logs, storage.StoredLog{TopicPartition: metadata.TopicPartition{Topic: topic.Name}, Size: 7})
			}
			return []storage.DirInfo{dir}
		},
		TakeTraffic: func(yield func(string, partition.Traffic)) {
			for topic, traffic := range r.traffic {
				yield(topic, traffic)
			}
			clear(r.traffic)
		},
		Watermarks: func(_ context.Context, leader int32, partitions []metadata.TopicPartition) map[metadata.TopicPartition]int64 {
			found := map[metadata.TopicPartition]int64{}
			for _, tp := range partitions {
				if leader != silentBroker {
					found[tp] = rigWatermark
				}
			}
			return found
		},
	})
	return r
}

// put gives a topic one partition, on brokers 1, 2 and 3.
func (r *rig) put(topic string, leader int32, isr ...int32) {
	draft := r.image.Edit()
	draft.SetTopic(topic, &metadata.Topic{Name: topic, Partitions: []*metadata.Partition{{Replicas: []int32{1, 2, 3}, Leader: leader, ISR: isr}}})
	r.image = draft.Image(r.image.Revision + 1)
	r.Observe(r.image)
}

func (r *rig) addGroup(id, topic string, lag int64) {
	r.groups = append(r.groups, group.Summary{ID: id, State: "Stable",
		Offsets: []group.Position{{TopicPartition: metadata.TopicPartition{Topic: topic}, Offset: rigWatermark - lag}}})
}

func (r *rig) text() string {
	r.t.Helper()
	r.Metrics.groups.surveyed = time.Time{}
	answer := httptest.NewRecorder()
	r.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if answer.Code != http.StatusOK {
		r.t.Fatal(answer.Body)
	}
	return answer.Body.String()
}

// want checks the sum of the series that begin with each prefix, and returns the scrape.
func (r *rig) want(sums map[string]float64) string {
	r.t.Helper()
	text := r.text()
	for prefix, want := range sums {
		got, found := 0.0, false
		for line := range strings.Lines(text) {
			if strings.HasPrefix(line, "sazava_"+prefix) {
				value, _ := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
				got, found = got+value, true
			}
		}
		if got != want || !found {
			r.t.Errorf("%s sums to %v (found: %t), want %v", prefix, got, found, want)
		}
	}
	return text
}

func TestSeriesAreBoundedAndStillAddUp(t *testing.T) {
	const many = 3000
	r := newRig(t, true)
	for i := range many {
		topic := fmt.Sprint("t", i)
		r.put(topic, 1, 1, 2, 3)
		r.traffic[topic] = partition.Traffic{BytesIn: 2}
		r.addGroup(fmt.Sprint("g", i), topic, int64(i))
	}
	r.addGroup("not UTF-8 \xff", "t0", 5000)
	r.addGroup(strings.Repeat("long", 8000), "t0", 5000)
	text := r.want(map[string]float64{
		"topic_bytes_in_total": 2 * many, "topic_size_bytes": 7 * many, "group_lag_records": many*(many-1)/2 + 10_000,
		`group_lag_records{group="g2999",topic="t2999"}`: 2999,
	})
	if series := strings.Count(text, "\nsazava_"); series > 5*namedTopicsMax+namedLagsMax+120 || len(text) > 250<<10 {
		t.Errorf("%d series in %d bytes", series, len(text))
	}
}

func TestATopicThatGetsBusyLateIsNamed(t *testing.T) {
	r := newRig(t, true)
	for i := range 2 * namedTopicsMax {
		r.put(fmt.Sprint("t", i), 1, 1)
	}
	r.text()
	r.traffic["t999"] = partition.Traffic{BytesIn: 5}
	r.want(map[string]float64{`topic_bytes_in_total{topic="t999"}`: 5})
	r.want(map[string]float64{`topic_bytes_in_total{topic="t999"}`: 5})
}

func TestNamesCanBeWithheld(t *testing.T) {
	r := newRig(t, false)
	r.put("secret-topic", 1, 1)
	r.traffic["secret-topic"] = partition.Traffic{BytesIn: 5}
	r.addGroup("secret-group", "secret-topic", 3)
	if text := r.want(map[string]float64{"topic_bytes_in_total": 5, "group_lag_records": 3}); strings.Contains(text, "secret") {
		t.Error(text)
	}
}

func TestChangesCountAtTheLeaderAlone(t *testing.T) {
	r := newRig(t, true)
	r.put("t", 2, 1, 2, 3)
	r.put("t", 2, 1, 2)
	r.want(map[string]float64{"isr_shrinks_total": 0, "leader_changes_total": 0, "under_replicated_partitions": 0, "replicas": 1})
	r.put("t", 1, 1)
	r.want(map[string]float64{"isr_shrinks_total": 1, "leader_changes_total": 1, "under_replicated_partitions": 1, "under_min_isr_partitions": 1})
	r.put("t", 1, 1, 2, 3)
	r.want(map[string]float64{"isr_expands_total": 2, "under_replicated_partitions": 0, "under_min_isr_partitions": 0, "unclean_leader_changes_total": 0})
	r.put("t", metadata.NoLeader)
	r.want(map[string]float64{"cluster_offline_partitions": 1, "leaders": 0})
}

func TestLagSaysWhenALeaderIsSilent(t *testing.T) {
	r := newRig(t, true)
	r.put("t", 2, 2)
	r.addGroup("g", "t", 4)
	r.want(map[string]float64{"group_lag_complete": 1, "group_lag_records": 4})
	r.put("t", silentBroker, silentBroker)
	r.want(map[string]float64{"group_lag_complete": 0})
}

func TestRequestsOutliveTheirConnectionAndAllocateNothing(t *testing.T) {
	r := newRig(t, true)
	c := r.Connect("A")
	requests := []kmsg.Request{new(kmsg.ProduceRequest), &kmsg.FetchRequest{ReplicaID: -1}, &kmsg.FetchRequest{ReplicaID: 2}, new(kmsg.HeartbeatRequest)}
	allocations := testing.AllocsPerRun(1, func() { // it runs twice
		for range timedOneIn {
			for _, req := range requests {
				c.Begin(req, &spec.API{Records: req.Key() <= kmsg.Fetch.Int16()}).End()
			}
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
	counts := map[string]float64{
		`requests_total{api="Produce"}`: 32, `requests_total{api="Fetch"}`: 32, `requests_total{api="FollowerFetch"}`: 32,
		`request_duration_seconds_count{api="Produce"}`: 2, `request_duration_seconds_count{api="Heartbeat"}`: 32, "connections{": 1,
	}
	r.want(counts)
	c.Close()
	counts["connections{"] = 0
	r.want(counts)
}

func TestErrorsAreCountedWhereverAReplyHasThem(t *testing.T) {
	r := newRig(t, true)
	partitions := []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: 3}, {}, {ErrorCode: 3}}
	r.CountErrors(&kmsg.OffsetCommitResponse{Topics: []kmsg.OffsetCommitResponseTopic{{Partitions: partitions}}})
	r.CountErrors(&kmsg.HeartbeatResponse{ErrorCode: 27})
	r.want(map[string]float64{
		`request_errors_total{api="OffsetCommit",code="UNKNOWN_TOPIC_OR_PARTITION"}`: 2, `request_errors_total{api="Heartbeat"`: 1, "request_errors_total": 3,
	})
}

func TestDashboardAlertsAndManualNameRealMetrics(t *testing.T) {
	r := newRig(t, true)
	r.Connect("A")
	r.CountError(kmsg.Produce, 1)
	var text strings.Builder
	text.WriteString(r.text())
	idle := tier.New(t.Context(), tier.Options{Settings: func() *settings.Tier { return new(settings.Tier) }})
	optional := prometheus.NewRegistry()
	optional.MustRegister(collector(func(out sink) {
		collectEtcd(out, etcdnode.Health{}, etcdnode.Stats{HasMember: true, BackedUpAt: 1})
		collectRegistry(out, registry.Stats{Replies: map[int]int64{200: 1}})
		collectTier(out, &Broker{Tier: idle, Tiered: slices.Values([]*tier.Replica{})}, true)
	}))
	families, _ := optional.Gather()
	for _, family := range families {
		text.WriteString("# TYPE " + family.GetName() + " gauge\n")
	}
	name := regexp.MustCompile(`\b(sazava|go|process)_[a-z_]*[a-z]\b`)
	for _, file := range []string{"deploy/grafana-dashboard.json", "deploy/prometheus-alerts.yaml", "docs/operate/monitoring.md"} {
		content, err := os.ReadFile("../../../" + file)
		named := name.FindAllString(string(content), -1)
		if err != nil || len(named) == 0 {
			t.Fatalf("%s names no metric: %v", file, err)
		}
		for _, metric := range named {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + metric + `[ {]`).MatchString(text.String()) {
				t.Errorf("%s names %s, which does not exist", file, metric)
			}
		}
		for _, declared := range regexp.MustCompile(`# TYPE (sazava_\w+)`).FindAllStringSubmatch(text.String(), -1) {
			if strings.HasPrefix(file, "docs") && !slices.Contains(named, declared[1]) {
				t.Errorf("%s leaves out %s", file, declared[1])
			}
		}
	}
}

func BenchmarkCountAProduce(b *testing.B) {
	c, req := New(Options{}).Connect("A"), new(kmsg.ProduceRequest)
	for b.Loop() {
		c.Begin(req, &spec.API{Records: true}).End()
	}
}
