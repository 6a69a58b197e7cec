package brokertest_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"

	"sazava/brokertest"
)

func TestSchemasRegisteredOnAnyBrokerAreReadAtOnceOnAll(t *testing.T) {
	t.Parallel()
	cluster := brokertest.Start(t, 4)
	// Brokers 1 and 2 get no replica of the topic.
	admin, err := kgo.NewClient(kgo.SeedBrokers(cluster.Addrs()...))
	if err != nil {
		t.Fatal(err)
	}
	defer admin.Close()
	created, err := (&kmsg.CreateTopicsRequest{TimeoutMillis: 60_000, Topics: []kmsg.CreateTopicsRequestTopic{{
		Topic: "_schemas", NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{4, 3}}},
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "cleanup.policy", Value: new("compact")}},
	}}}).RequestWith(t.Context(), admin)
	if err != nil || created.Topics[0].ErrorCode != 0 {
		t.Fatal(created, err)
	}
	var clients []*sr.Client
	for _, url := range cluster.RegistryURLs() {
		client, err := sr.NewClient(sr.URLs(url), sr.HTTPClient(&http.Client{Transport: &http.Transport{DisableKeepAlives: true}}))
		if err != nil {
			t.Fatal(err)
		}
		clients = append(clients, client)
	}
	var texts sync.Map
	register := func(by *sr.Client, subject, title string, readers []*sr.Client) {
		text := fmt.Sprintf(`{"title":%q}`, title)
		id, err := by.RegisterSchema(t.Context(), subject, sr.Schema{Type: sr.TypeJSON, Schema: text}, -1, -1)
		if earlier, _ := texts.LoadOrStore(id, text); err != nil || earlier != text {
			t.Errorf("%.20s got the id %d of %.20s: %v", text, id, earlier, err)
		}
		for _, reader := range readers {
			if got, err := reader.SchemaByVersion(t.Context(), subject, -1); err != nil || got.ID != id || got.Schema.Schema != text {
				t.Errorf("the latest of %s is %d, want %d: %v", subject, got.ID, id, err)
			}
		}
	}
	var writers sync.WaitGroup
	for i, client := range clients {
		writers.Go(func() {
			for n := range 5 {
				register(client, fmt.Sprint("s", i), fmt.Sprint(i, n), clients)
			}
			// Together these are more than one broker sends another at a time.
			register(client, fmt.Sprint("s", i), fmt.Sprint(i, strings.Repeat("x", 270_000)), clients[i:i+1])
			if err := client.DeleteSchema(t.Context(), fmt.Sprint("s", i), -1, sr.SoftDelete); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	cluster.Stop(4)
	register(clients[0], "later", "later", clients[:3])

	// With no leader, a schema that a broker has seen is still served by its id.
	cluster.Stop(3)
	if _, err := clients[0].SchemaByID(t.Context(), 1); err != nil {
		t.Error(err)
	}
}
