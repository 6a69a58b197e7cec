package broker

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/extension"
	"sazava/storage/tier/s3/s3test"
)

// share leaves a member, and records in each state that is stored. It returns what deliveries must find.
func (w *fixtureWriter) share(b *Broker) string {
	configureQueue(w.t, b, "share.auto.offset.reset=earliest", "share.delivery.count.limit=7")
	id := createTopic(w.t, b, "t", 1)
	enqueue(w.t, b, id, 6)
	ann := joinQueue(w.t, b, "ann", id)
	ann.want(4, "0-3x1")
	ann.acknowledge(nil, ack(0, 3, accept, release, reject, accept))
	return fmt.Sprintf(deliveriesLine, "1-1x2 4-5x1")
}

func (w *fixtureWriter) joinStreams(b *Broker) {
	w.set(b, kmsg.ConfigResourceTypeGroupConfig, "app", "streams.num.standby.replicas", "1")
	if beat := insist(w.t, connect(w.t, b), streamsJoin("app", "plain")); len(beat.ActiveTasks) == 0 {
		w.t.Fatalf("no tasks in %s", asJSON(beat))
	}
}

func (w *fixtureWriter) set(b *Broker, kind kmsg.ConfigResourceType, name, key, value string) {
	wantErrors(w.t, request(w.t, b, changeRequest(kmsg.IncrementalAlterConfigsRequestResource{
		ResourceType: kind, ResourceName: name, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: key, Value: &value}},
	})))
}

// registerSchemas stores each format, a reference, a setting, a mode, and both kinds of deletion.
func (w *fixtureWriter) registerSchemas(b *Broker) {
	for _, call := range []string{
		`PUT /config/avro {"compatibility":"NONE"}`,
		"POST /subjects/avro/versions " + intSchema,
		`POST /subjects/avro/versions {"schema":"{\"type\":\"fixed\",\"name\":\"Id\",\"size\":4}"}`,
		`POST /subjects/referrer/versions {"schema":"[\"null\",\"Id\"]","references":[{"name":"Id","subject":"avro","version":2}]}`,
		`POST /subjects/json/versions {"schemaType":"JSON","schema":"{\"type\":\"string\"}"}`,
		`POST /subjects/proto/versions {"schemaType":"PROTOBUF","schema":"syntax = \"proto3\"; message M { int32 n = 1; }"}`,
		"POST /subjects/gone/versions " + longSchema,
		"DELETE /subjects/avro/versions/1", "DELETE /subjects/gone", "DELETE /subjects/gone?permanent=true",
		`PUT /mode/json {"mode":"READONLY"}`,
	} {
		askRegistry(w.t, b.RegistryURL(), call, "200 ")
	}
}

// finishTier gives "tiered" a start mark within a copy and a record that stays on the disk, and restores another topic from it.
func (w *fixtureWriter) finishTier(b *Broker, store *s3test.Store) {
	client := w.client(b)
	_, err := kadm.NewClient(client).DeleteRecords(testContext(w.t), kadm.Offsets{"tiered": {0: {Topic: "tiered", At: 3}}})
	must(w.t, err)
	eventually(w.t, "the start mark", func() bool { return len(store.Keys("/start-")) > 0 })
	w.set(b, kmsg.ConfigResourceTypeTopic, "tiered", "local.retention.bytes", "-2")
	w.set(b, kmsg.ConfigResourceTypeTopic, "tiered", "segment.ms", "9000000000000") // or age would seal it, and have it copied
	w.produce(client, "tiered", "local=1")
	_, err = extension.Ask(testContext(w.t), client, extension.Question{Restore: &extension.Restore{Topic: "tiered", As: "restored"}})
	must(w.t, err)
	eventually(w.t, "the restore", func() bool {
		answer := listOffsetsAt(w.t, b, 11, "restored", kmsg.ListOffsetsRequestTopicPartition{Timestamp: -1, CurrentLeaderEpoch: -1})
		return answer.ErrorCode == 0 && answer.Offset > 0
	})
}
