//go:build compat

package compat

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/integration/internal/cluster"
	"sazava/integration/internal/workload"
	"sazava/internal/streamsadmin"
)

// A worker is a share consumer that sends each request by hand, since a client's would fetch ahead and accept what it is not asked to.
type worker struct {
	*estate
	// name is that of its group and of its topic.
	name  string
	epoch int32
}

const workerID = "d29ya2VyLW9mLWEtcXVldQ"

func (w *worker) heartbeat(t *testing.T, client *kgo.Client) (assigned bool, err error) {
	request := kmsg.ShareGroupHeartbeatRequest{GroupID: w.name, MemberID: workerID, MemberEpoch: w.epoch, SubscribedTopicNames: []string{w.name}}
	response, err := request.RequestWith(t.Context(), client)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if err != nil {
		return false, err
	}
	w.epoch = response.MemberEpoch
	return response.Assignment != nil && len(response.Assignment.TopicPartitions) > 0, nil
}

// startWorker accepts the records 0, 1, 5 and 6, releases 2, rejects 3, and holds on to 4, 7, 8 and 9.
func (e *estate) startWorker(t *testing.T, name string) *worker {
	t.Helper()
	w, client := &worker{estate: e, name: name}, e.client(t)
	succeed(t, workload.ConfigureGroup(patient(t), client, name, "share.auto.offset.reset=earliest", "share.delivery.count.limit=7", "share.record.lock.duration.ms=60000"))
	e.createTopic(t, name, 1, e.replicas())
	e.produce(t, name, numbers(0, 10))
	eventually(t, "the worker has its partition", func() bool { assigned, _ := w.heartbeat(t, client); return assigned })

	id, leader := must(e.admin.ListTopics(patient(t), name))(t)[name].ID, client.Broker(int(e.partition(t, name).Leader))
	fetch := kmsg.ShareFetchRequest{
		GroupID: &name, MemberID: new(workerID), MaxWaitMillis: 500, MinBytes: 1, MaxBytes: 1 << 20, MaxRecords: 10, BatchSize: 10,
		Topics: []kmsg.ShareFetchRequestTopic{{TopicID: id, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}}},
	}
	eventually(t, "the worker holds every record", func() bool {
		response, err := fetch.RequestWith(t.Context(), leader)
		if err != nil || len(response.Topics) == 0 {
			return false
		}
		return slices.ContainsFunc(response.Topics[0].Partitions[0].AcquiredRecords, func(r kmsg.ShareFetchResponseTopicPartitionAcquiredRecord) bool { return r.LastOffset == 9 })
	})
	const accept, release, reject = 1, 2, 3
	acknowledge := kmsg.ShareAcknowledgeRequest{GroupID: &name, MemberID: new(workerID), ShareSessionEpoch: 1, Topics: []kmsg.ShareAcknowledgeRequestTopic{{
		TopicID: id, Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{{AcknowledgementBatches: []kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{
			{FirstOffset: 0, LastOffset: 3, AcknowledgeTypes: []int8{accept, accept, release, reject}},
			{FirstOffset: 5, LastOffset: 6, AcknowledgeTypes: []int8{accept}},
		}}},
	}}}
	response := must(acknowledge.RequestWith(patient(t), leader))(t)
	succeed(t, kerr.ErrorForCode(response.ErrorCode))
	succeed(t, kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode))
	return w
}

// carryOn requires that the worker is still a member, and that its group gets exactly the records that it has not finished.
func (w *worker) carryOn(t *testing.T) {
	t.Helper()
	equal(t, "the worker has its partition", must(w.heartbeat(t, w.client(t)))(t), true)
	w.produce(t, w.name, numbers(10, 2))
	consumer := w.client(t, kgo.ShareGroup(w.name), kgo.ConsumeTopics(w.name))
	defer consumer.Close()
	var delivered []int64
	for !slices.Contains(delivered, 11) {
		fetches := consumer.PollFetches(patient(t))
		succeed(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if delivered = append(delivered, r.Offset); r.Offset == 2 {
				equal(t, "deliveries of the released record", r.DeliveryCount(), 2)
			}
			r.Ack(kgo.AckAccept)
		}
	}
	equal(t, "the offsets delivered", delivered, []int64{2, 4, 7, 8, 9, 10, 11})
	succeed(t, consumer.FlushAcks(patient(t)))
	w.awaitDrained(t, w.name, w.name)
}

// addShareGroup leaves out the start offset, of which Kafka stores the one from before the last acknowledgement.
func (v *viewer) addShareGroup(name string) {
	described, err := v.admin.DescribeShareGroupOffsets(v.ctx, name)
	v.check(err)
	for topic, partitions := range described[name].Offsets {
		for index, p := range partitions {
			v.add("lag", name, topic, index, p.Lag, p.Err)
		}
	}
}

func (v *viewer) addGroupSettings(name string) {
	request := kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: name}}}
	response, err := request.RequestWith(v.ctx, v.client)
	if v.check(err); err != nil {
		return
	}
	v.check(kerr.ErrorForCode(response.Resources[0].ErrorCode))
	for _, c := range response.Resources[0].Configs {
		if c.Source == kmsg.ConfigSourceGroupConfig {
			v.add("setting", name, c.Name+"="+*c.Value)
		}
	}
}

// fillSchemas writes what Confluent's registry would.
func (e *estate) fillSchemas(t *testing.T) {
	t.Helper()
	e.createTopic(t, "_schemas", 1, e.replicas(), "cleanup.policy=compact")
	succeed(t, e.client(t, kgo.DefaultProduceTopic("_schemas")).ProduceSync(patient(t),
		&kgo.Record{Key: []byte(`{"keytype":"NOOP","magic":0}`)},
		kgo.KeyStringRecord(`{"keytype":"SCHEMA","subject":"plain-value","version":1,"magic":1}`,
			`{"subject":"plain-value","version":1,"id":41,"schema":"\"string\"","deleted":false}`),
	).FirstErr())
}

// useRegistry requires that the adopted schema is served, and that the next one gets the next id.
func (e *estate) useRegistry(t *testing.T) {
	t.Helper()
	ask := func(method, path, body string) string {
		request := must(http.NewRequestWithContext(patient(t), method, "http://"+e.Node(1).Setting("schema.registry.listener")+path, strings.NewReader(body)))(t)
		request.Header.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
		request.SetBasicAuth("admin", "secret")
		response := must(http.DefaultClient.Do(request))(t)
		defer response.Body.Close()
		return string(must(io.ReadAll(response.Body))(t))
	}
	shows(t, ask(http.MethodGet, "/subjects/plain-value/versions/latest", ""), `"id":41\b`, `string`)
	shows(t, ask(http.MethodPost, "/subjects/plain-key/versions", `{"schema":"\"long\""}`), `"id":42\b`)
}

func TestAdoptionOfARunningStreamsGroup(t *testing.T) {
	e := newEstate(t, kafkaJars, cluster.Config{})
	e.createTopic(t, "words", 4, 1)
	e.createTopic(t, "counts", 3, 1)
	w := &wordCount{
		t: t, counts: map[string]int{},
		producer: e.client(t, kgo.DefaultProduceTopic("words")),
		consumer: e.client(t, kgo.ConsumeTopics("counts"), kgo.FetchIsolationLevel(kgo.ReadCommitted())),
	}
	succeed(t, workload.ConfigureGroup(patient(t), w.producer, "exact-count", "streams.num.standby.replicas=1", "streams.session.timeout.ms=60000"))
	start := func() {
		java(t, kafkaJars, "testdata/ExactCount.java", e.Bootstrap(), t.TempDir(), "group.protocol=streams").start()
	}
	awaitShares := func(members, active, standby int) (ids []string) {
		eventually(t, fmt.Sprint("the tasks are shared out among ", members), func() bool {
			w.step(true)
			g, err := streamsadmin.Describe(t.Context(), w.producer, 1, "exact-count")
			ids = nil
			for _, m := range g.Members {
				if len(streamsadmin.TaskNames(m.Assignment.ActiveTasks)) == active && len(streamsadmin.TaskNames(m.Assignment.StandbyTasks)) == standby {
					ids = append(ids, m.MemberID)
				}
			}
			return err == nil && g.State == "Stable" && len(ids) == members
		})
		return ids
	}
	start()
	before := awaitShares(1, 8, 0)
	w.flow()

	e.killAll(t)
	e.startWith(t, must(cluster.Binary())(t), "serve")
	equal(t, "the members", awaitShares(1, 8, 0), before)
	w.flow()
	// It joins only if its topology equals the one that Kafka stored, and has standbys only by the group's setting.
	start()
	awaitShares(2, 4, 2)
	w.flow()
	w.finish()
}
