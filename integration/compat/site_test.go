//go:build compat

package compat

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
)

// A site is a running cluster, with a Go client that prepares and checks what
// the tools work on, which saves starting a JVM for it.
type site struct {
	*cluster.Cluster
	admin *kadm.Client
}

func startSite(t *testing.T, nodes int, settings ...string) *site {
	t.Helper()
	return siteOf(t, cluster.Run(t, cluster.Config{Brokers: nodes, Settings: settings}))
}

func siteOf(t *testing.T, running *cluster.Cluster) *site {
	t.Helper()
	c := &site{Cluster: running}
	c.admin = kadm.NewClient(c.client(t))
	return c
}

func (c *site) kill(t *testing.T, node int32) {
	t.Helper()
	succeed(t, c.Node(node).Kill())
}

func (c *site) stop(t *testing.T, node int32) {
	t.Helper()
	succeed(t, c.Node(node).Stop(patient(t)))
}

// restart starts the nodes that are down, and waits until they serve.
func (c *site) restart(t *testing.T) {
	t.Helper()
	succeed(t, c.Start(patient(t)))
}

// tool is one of Kafka's tools, pointed at this cluster.
func (c *site) tool(t *testing.T, name string, args ...string) *command {
	t.Helper()
	server := []string{"--bootstrap-server", c.Bootstrap()}
	if name == "cluster" { // the only one that takes its options after the subcommand
		return tool(t, name, append(args, server...)...)
	}
	return tool(t, name, append(server, args...)...)
}

func (c *site) client(t *testing.T, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	options = append(options, kgo.SeedBrokers(c.Seeds()...), kgo.MetadataMinAge(10*time.Millisecond))
	client := must(kgo.NewClient(options...))(t)
	t.Cleanup(client.Close)
	return client
}

// createTopic takes configs as key=value.
func (c *site) createTopic(t *testing.T, name string, partitions int32, replicas int16, configs ...string) {
	t.Helper()
	byKey := map[string]*string{}
	for _, config := range configs {
		key, value, _ := strings.Cut(config, "=")
		byKey[key] = &value
	}
	must(c.admin.CreateTopic(t.Context(), partitions, replicas, byKey, name))(t)
}

// produce writes each line of text as a record, uncompressed.
func (c *site) produce(t *testing.T, topic, text string) {
	t.Helper()
	var records []*kgo.Record
	for _, line := range lines(text) {
		records = append(records, &kgo.Record{Topic: topic, Key: []byte(line[:min(len(line), 8)]), Value: []byte(line)})
	}
	c.send(t, records)
}

// produceAt writes an empty record for each time, in milliseconds.
func (c *site) produceAt(t *testing.T, topic string, times ...int64) {
	t.Helper()
	var records []*kgo.Record
	for _, ms := range times {
		records = append(records, &kgo.Record{Topic: topic, Timestamp: time.UnixMilli(ms)})
	}
	c.send(t, records)
}

func (c *site) send(t *testing.T, records []*kgo.Record) {
	t.Helper()
	producer := c.client(t, kgo.ProducerBatchCompression(kgo.NoCompression()))
	succeed(t, producer.ProduceSync(patient(t), records...).FirstErr())
}

// consume reads a topic from its start until it has count records or more, one a line.
func (c *site) consume(t *testing.T, topic string, count int) string {
	t.Helper()
	return poll(t, c.client(t, kgo.ConsumeTopics(topic)), count)
}

func poll(t *testing.T, consumer *kgo.Client, count int) string {
	t.Helper()
	ctx := patient(t)
	var text strings.Builder
	for read := 0; read < count; {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("after %d of %d records: %v", read, count, err)
		}
		for record := range fetches.RecordsAll() {
			text.WriteString(string(record.Value) + "\n")
			read++
		}
	}
	return text.String()
}

// partition describes a topic's first partition.
func (c *site) partition(t *testing.T, topic string) kadm.PartitionDetail {
	t.Helper()
	var detail kadm.TopicDetail
	eventually(t, "a broker describes "+topic, func() bool {
		topics, err := c.admin.ListTopics(t.Context(), topic)
		detail = topics[topic]
		return err == nil && len(detail.Partitions) > 0
	})
	return detail.Partitions[0]
}

// endOffset is that of a topic's first partition.
func (c *site) endOffset(t *testing.T, topic string) int64 {
	t.Helper()
	return must(c.admin.ListEndOffsets(t.Context(), topic))(t)[topic][0].Offset
}
