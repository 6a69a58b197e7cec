//go:build compat

package compat

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/cluster"
)

const (
	movedTopic = "orders"
	// movedGroup is named like that of a Connect sink, which MirrorMaker leaves out by default.
	movedGroup = "connect-billing"
)

func TestMirrorMakerRecipeMovesFromKafkaAndBack(t *testing.T) {
	kafka, sazava := startKafka(t), startSite(t, 1)
	kafka.createTopic(t, movedTopic, 1, 1, "retention.ms=123456789")
	// The aborted records are left behind, so offsets differ between the clusters.
	transact(t, kafka, movedTopic, numbers(1000, 7), kgo.TryAbort)
	kafka.produce(t, movedTopic, numbers(0, 100))
	move(t, kafka, sazava, 100)

	transact(t, sazava, movedTopic, numbers(1000, 7), kgo.TryAbort)
	sazava.produce(t, movedTopic, numbers(100, 50))
	succeed(t, must(kafka.admin.DeleteTopic(t.Context(), movedTopic))(t).Err)
	move(t, sazava, kafka, 150)
}

// move follows the steps of the manual, for a topic that holds the numbers below count.
func move(t *testing.T, source, target *site, count int) {
	t.Helper()
	var readToTheEnd kadm.Offsets
	readToTheEnd.AddOffset(movedTopic, 0, source.endOffset(t, movedTopic), -1)
	eventually(t, "the group commits", func() bool {
		return source.admin.CommitAllOffsets(t.Context(), movedGroup, readToTheEnd) == nil
	})

	mirror := java(t, connectJars, "org.apache.kafka.connect.mirror.MirrorMaker", recipe(t, source, target)).start()
	eventually(t, "the group has no lag on the target", func() bool {
		offsets, _ := target.admin.FetchOffsets(t.Context(), movedGroup)
		offset, ok := offsets.Lookup(movedTopic, 0)
		return ok && offset.At == int64(count)
	})
	mirror.stop()

	equal(t, "end of the copy", target.endOffset(t, movedTopic), int64(count))
	equal(t, "copied records", target.consume(t, movedTopic, count), numbers(0, count))
	configs := must(target.admin.DescribeTopicConfigs(t.Context(), movedTopic))(t)[0].Configs
	equal(t, "retention.ms is copied", slices.ContainsFunc(configs, func(c kadm.Config) bool {
		return c.Key == "retention.ms" && c.MaybeValue() == "123456789"
	}), true)
}

// recipe returns a file with the settings that the manual gives, for two clusters.
func recipe(t *testing.T, source, target *site) string {
	t.Helper()
	_, page, _ := strings.Cut(string(must(os.ReadFile("../../docs/use/migrating.md"))(t)), "```properties\n")
	settings, _, _ := strings.Cut(page, "```")
	shows(t, settings, `^source.bootstrap.servers = kafka:9092$`, `^target.bootstrap.servers = sazava:9092$`)
	return tempFile(t, "mirror.properties", strings.NewReplacer("kafka:9092", source.Bootstrap(), "sazava:9092", target.Bootstrap()).Replace(settings))
}

// startKafka returns an Apache Kafka of one node.
func startKafka(t *testing.T) *site {
	t.Helper()
	server := tool(t, "server-start")
	kafka := cluster.Prepare(t, cluster.Config{
		Serve:    append([]string{server.program}, server.args...),
		Settings: []string{"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1"},
	})
	tool(t, "storage", "format", "--config", kafka.Node(1).SettingsFile(), "--cluster-id", "bWlycm9yLW1ha2VyLXRlcw").run()
	succeed(t, kafka.Start(patient(t)))
	return siteOf(t, kafka)
}
