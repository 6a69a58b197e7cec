//go:build compat

package compat

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestConfigsTool(t *testing.T) {
	c := startSite(t, 1)
	c.createTopic(t, "sized", 1, 1)
	configs := func(entity string, args ...string) *command {
		return c.tool(t, "configs", append(strings.Fields("--entity-type "+entity), args...)...)
	}
	const (
		cluster = "brokers --entity-default"
		broker  = "brokers --entity-name 1"
		topic   = "topics --entity-name sized"
		group   = "groups --entity-name readers"
	)
	producer := c.client(t, kgo.ProducerBatchCompression(kgo.NoCompression()))
	fits := func(size int) bool {
		err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: "sized", Value: make([]byte, size)}).FirstErr()
		if err != nil && !errors.Is(err, kerr.MessageTooLarge) {
			t.Fatal(err)
		}
		return err == nil
	}
	limitIs := func(limit int) {
		t.Helper()
		equal(t, "records that fit", [2]bool{fits(limit - 200), fits(limit)}, [2]bool{true, false})
	}

	configs(cluster, "--alter", "--add-config", "message.max.bytes=1000").run()
	limitIs(1000)
	configs(broker, "--alter", "--add-config", "message.max.bytes=2000").run()
	limitIs(2000)
	configs(topic, "--alter", "--add-config", "max.message.bytes=3000,cleanup.policy=[delete]").run()
	limitIs(3000)
	shows(t, configs(topic, "--describe").run(), `max\.message\.bytes=3000 sensitive=false synonyms=\{DYNAMIC_TOPIC_CONFIG:max\.message\.bytes=3000, `+
		`DYNAMIC_BROKER_CONFIG:message\.max\.bytes=2000, DYNAMIC_DEFAULT_BROKER_CONFIG:message\.max\.bytes=1000, DEFAULT_CONFIG:message\.max\.bytes=1048588\}`)
	shows(t, configs(broker, "--describe", "--all").run(), `^ num\.partitions=1 `, `^ node\.id=1 .*STATIC_BROKER_CONFIG`, `^ message\.max\.bytes=2000 `)

	shows(t, configs(topic, "--alter", "--add-config", "max.message.bytes=9000,retention.ms=soon").refused(), `InvalidConfigurationException.*retention\.ms`)
	shows(t, configs(broker, "--alter", "--add-config", "num.partitions=2").refused(), `InvalidRequestException.*num\.partitions`)
	limitIs(3000)
	configs(topic, "--alter", "--delete-config", "max.message.bytes").run()
	limitIs(2000)

	configs(group, "--alter", "--add-config", "consumer.session.timeout.ms=50000").run()
	shows(t, configs("groups", "--describe").run(), `group readers`, `^ consumer\.session\.timeout\.ms=50000 `)
}

func TestDeleteRecordsTool(t *testing.T) {
	c := startSite(t, 1)
	c.createTopic(t, "trimmed", 1, 1)
	c.produce(t, "trimmed", numbers(0, 10))
	plan := tempFile(t, "offsets.json", `{"version": 1, "partitions": [{"topic": "trimmed", "partition": 0, "offset": 6}]}`)
	shows(t, c.tool(t, "delete-records", "--offset-json-file", plan).run(), `partition: trimmed-0 low_watermark: 6`)
	equal(t, "what is left", c.consume(t, "trimmed", 4), numbers(6, 4))
}

func TestLogDirsTool(t *testing.T) {
	c := startSite(t, 1)
	c.createTopic(t, "weighed", 1, 1)
	c.produce(t, "weighed", numbers(0, 100))
	output := lines(c.tool(t, "log-dirs", "--describe", "--topic-list", "weighed").run())

	type partition struct {
		Partition string
		Size      int64
	}
	var report struct {
		Brokers []struct {
			LogDirs []struct {
				LogDir     string
				Partitions []partition
			}
		}
	}
	succeed(t, json.Unmarshal([]byte(output[len(output)-1]), &report))
	segment := must(os.Stat(c.partitionFiles(t, 1, "weighed-0", "*.log")[0]))(t)
	dir := report.Brokers[0].LogDirs[0]
	equal(t, "directory", dir.LogDir, c.Node(1).DataDir())
	equal(t, "partitions", dir.Partitions, []partition{{"weighed-0", segment.Size()}})
}

func TestDeleteOffsetsTool(t *testing.T) {
	c := startSite(t, 1)
	for _, topic := range []string{"kept", "dropped"} {
		c.createTopic(t, topic, 1, 1)
		c.produce(t, topic, numbers(0, 1))
	}
	ends := must(c.admin.ListEndOffsets(t.Context(), "kept", "dropped"))(t)
	succeed(t, c.admin.CommitAllOffsets(t.Context(), "readers", ends.Offsets()))
	shows(t, c.tool(t, "consumer-groups", "--delete-offsets", "--group", "readers", "--topic", "dropped").run(), `^dropped 0 Successful`)
	left := must(c.admin.FetchOffsets(t.Context(), "readers"))(t)
	equal(t, "topics with offsets", left.Partitions().Topics(), []string{"kept"})
}

func TestFeaturesTool(t *testing.T) {
	shows(t, startSite(t, 1).tool(t, "features", "describe").run(),
		`^Feature: metadata\.version SupportedMinVersion: \S+ SupportedMaxVersion: \S+ FinalizedVersionLevel: 4\.`,
		`^Feature: transaction\.version .* FinalizedVersionLevel: 2 `,
		`^Feature: group\.version .* FinalizedVersionLevel: 1 `)
}
