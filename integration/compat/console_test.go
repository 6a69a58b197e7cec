//go:build compat

package compat

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestTopicsTool(t *testing.T) {
	c := startSite(t, 1)
	topics := func(args ...string) *command { return c.tool(t, "topics", args...) }

	shows(t, topics("--create", "--topic", "orders", "--partitions", "2", "--config", "retention.ms=60000").run(), `^Created topic orders\.`)
	shows(t, topics("--create", "--topic", "orders").refused(), `TopicExistsException`)
	shows(t, topics("--create", "--topic", "wide", "--replication-factor", "2").refused(), `InvalidReplicationFactorException`)
	topics("--alter", "--topic", "orders", "--partitions", "3").run()
	shows(t, topics("--describe", "--topic", "orders").run(),
		`^Topic: orders TopicId: [\w-]{22} PartitionCount: 3 ReplicationFactor: 1 Configs: .*retention\.ms=60000`,
		`Topic: orders Partition: 2 Leader: 1 Replicas: 1 Isr: 1\b`)
	equal(t, "topics", lines(topics("--list").run()), []string{"orders"})

	topics("--delete", "--topic", "orders").run()
	equal(t, "topics after deletion", must(c.admin.ListTopics(t.Context()))(t).Names(), []string{})
}

func TestConsoleToolsAndConsumerGroups(t *testing.T) {
	const group = "KafkaConsumerDemo"
	c := startSite(t, 1)
	groups := func(args ...string) string { return c.tool(t, "consumer-groups", args...).run() }
	consume := func(count string) string {
		return c.tool(t, "console-consumer", "--topic", "lines", "--group", group, "--from-beginning", "--max-messages", count).run()
	}

	c.tool(t, "console-producer", "--topic", "lines").input(numbers(0, 10)).run() // creates the topic
	equal(t, "first records", consume("4"), numbers(0, 4))
	shows(t, groups("--describe", "--group", group), `^`+group+` lines 0 4 10 6 `)
	equal(t, "groups", lines(groups("--list")), []string{group})

	written := must(c.admin.ListEndOffsets(t.Context(), "__consumer_offsets"))(t)["__consumer_offsets"][35].Offset
	commits := c.tool(t, "console-consumer", "--topic", "__consumer_offsets", "--partition", "35", "--offset", "earliest",
		"--max-messages", strconv.FormatInt(written, 10), "--formatter", toolsPackage+"consumer.OffsetsMessageFormatter").run()
	shows(t, commits, `"group":"`+group+`","topic":"lines","partition":0.*"offset":4\b`)

	groups("--reset-offsets", "--group", group, "--topic", "lines", "--to-offset", "7", "--execute")
	equal(t, "records after the reset", consume("3"), numbers(7, 3))

	shows(t, groups("--delete", "--group", group), `was successful`)
	equal(t, "groups after deletion", must(c.admin.ListGroups(t.Context()))(t).Groups(), []string{})
}

func TestGetOffsetsTool(t *testing.T) {
	c := startSite(t, 1)
	c.createTopic(t, "timed", 1, 1, "retention.ms=-1")
	c.produceAt(t, "timed", 1_000, 2_000, 9_000, 3_000)
	for time, want := range map[string]int{"earliest": 0, "latest": 4, "1500": 1, "max-timestamp": 2} {
		equal(t, time, c.tool(t, "get-offsets", "--topic", "timed", "--time", time).run(), fmt.Sprintf("timed:0:%d\n", want))
	}
}

func TestPerfToolsAndDumpLog(t *testing.T) {
	c := startSite(t, 1)
	c.createTopic(t, "perf", 1, 1, "segment.bytes=1048576")

	shows(t, c.tool(t, "producer-perf-test", "--topic", "perf", "--num-records", "5000", "--record-size", "1000", "--throughput", "-1").run(),
		`^5000 records sent`)
	equal(t, "end offset", c.endOffset(t, "perf"), 5000)

	report := lines(c.tool(t, "consumer-perf-test", "--topic", "perf", "--num-records", "5000", "--timeout", "60000").run())
	equal(t, "records read", strings.Split(report[len(report)-1], ", ")[4], "5000")

	c.stop(t, 1)
	files := c.partitionFiles(t, 1, "perf-0", "*.log", "*.index", "*.timeindex")
	dump := tool(t, "dump-log", "--deep-iteration", "--files", strings.Join(files, ",")).start()
	output := dump.finish()
	// The tool exits with 0 whatever it finds, and complains on standard error.
	// It makes this one complaint of Kafka's own segments too, at the start of each.
	falseAlarm := regexp.MustCompile(`Non-consecutive offsets in .*\n +-1 is followed by \d+\n`)
	equal(t, "complaints", falseAlarm.ReplaceAllString(dump.stderr(), ""), "")
	equal(t, "records", strings.Count(output, "\n| offset: "), 5000)
	equal(t, "valid batches", strings.Count(output, "isvalid: true"), strings.Count(output, "\nbaseOffset: "))
	shows(t, output, `^Log starting offset: [1-9]`, `^offset: [1-9]\d* position: [1-9]`, `^timestamp: [1-9]\d* offset: [1-9]`)
}

func (c *site) partitionFiles(t *testing.T, node int32, partition string, patterns ...string) []string {
	t.Helper()
	var files []string
	for _, pattern := range patterns {
		files = append(files, must(filepath.Glob(filepath.Join(c.Node(node).DataDir(), partition, pattern)))(t)...)
	}
	return files
}
