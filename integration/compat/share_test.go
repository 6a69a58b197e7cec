//go:build compat

package compat

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"sazava/integration/internal/workload"
)

// awaitDrained returns once a share group starts at the end of each of a topic's partitions.
func (c *site) awaitDrained(t *testing.T, group, topic string) {
	t.Helper()
	eventually(t, group+" has finished "+topic, func() bool {
		ends, endsErr := c.admin.ListEndOffsets(t.Context(), topic)
		described, err := c.admin.DescribeShareGroupOffsets(t.Context(), group)
		drained := endsErr == nil && err == nil && len(ends) > 0
		ends.Each(func(end kadm.ListedOffset) {
			drained = drained && end.Err == nil && described[group].Offsets[topic][end.Partition].StartOffset == end.Offset
		})
		return drained
	})
}

func TestJavaShareConsumersFinishEveryRecordThroughAKill(t *testing.T) {
	c := startSite(t, 3, "share.coordinator.state.topic.num.partitions=3", "offsets.topic.num.partitions=3", "errors.deadletterqueue.auto.create.topics.enable=true")
	c.createTopic(t, "jobs", 3, 3)
	succeed(t, workload.ConfigureGroup(t.Context(), c.client(t), "workers", "share.auto.offset.reset=earliest", "share.delivery.count.limit=3", "share.record.lock.duration.ms=15000",
		"errors.deadletterqueue.topic.name=dlq.jobs", "errors.deadletterqueue.copy.record.enable=true"))
	workers := []*process{
		java(t, kafkaJars, "testdata/QueueWorker.java", c.Bootstrap(), "batch_optimized").start(),
		java(t, kafkaJars, "testdata/QueueWorker.java", c.Bootstrap(), "record_limit").start(),
	}
	output := func() string { return workers[0].stdout() + workers[1].stdout() }
	eventually(t, "both have joined", func() bool {
		described, _ := c.admin.DescribeShareGroups(t.Context(), "workers")
		return len(described["workers"].Members) == 2
	})
	c.produce(t, "jobs", numbers(0, 300))
	c.awaitDrained(t, "workers", "jobs")
	shows(t, output(), `^delivered 5 3$`, `^delivered 10 1$`)

	c.kill(t, c.partition(t, "jobs").Leader)
	c.produce(t, "jobs", numbers(300, 300))
	c.awaitDrained(t, "workers", "jobs")
	// A dead letter may come twice, so the topic is read until each has come.
	lettered, letters := map[string]bool{}, c.client(t, kgo.ConsumeTopics("dlq.jobs"))
	for len(lettered) < 120 {
		for _, value := range lines(poll(t, letters, 1)) {
			lettered[value] = true
		}
	}
	for n := range 600 {
		equal(t, fmt.Sprint("a dead letter for ", n), lettered[strconv.Itoa(n)], n%5 == 0)
		if n%5 != 0 {
			eventually(t, fmt.Sprint(n, " has been accepted once"), func() bool { return strings.Count(output(), fmt.Sprintf("accepted %d\n", n)) == 1 })
		}
	}
	for _, worker := range workers {
		worker.stop()
	}
}

func TestKafkasShareTools(t *testing.T) {
	c := startSite(t, 1, "share.coordinator.state.topic.num.partitions=1", "offsets.topic.num.partitions=1")
	c.createTopic(t, "jobs", 1, 1)
	c.produce(t, "jobs", numbers(0, 10))
	groups := func(args ...string) string { return c.tool(t, "share-groups", append(args, "--group", "q")...).run() }
	consume := func(count int, args ...string) string {
		return c.tool(t, "console-share-consumer", append(args, "--topic", "jobs", "--group", "q", "--max-messages", strconv.Itoa(count))...).run()
	}
	shows(t, groups("--reset-offsets", "--topic", "jobs", "--to-earliest", "--execute"), `^q jobs 0 0\b`)
	equal(t, "released", consume(10, "--release"), numbers(0, 10))
	shows(t, consume(4, "--formatter-property", "print.delivery=true"), `^Delivery:[2-5] 0$`)
	shows(t, groups("--describe"), `^q jobs 0 [1-9]\d* \d+\b`)
	shows(t, groups("--describe", "--state"), `^q .* Empty 0\b`)
	shows(t, c.tool(t, "groups", "--list").run(), `^q Share share\b`)

	// Kafka's formatters read what is stored.
	stored := func(topic, formatter string) string {
		return c.tool(t, "console-consumer", "--topic", topic, "--partition", "0", "--offset", "earliest",
			"--max-messages", strconv.FormatInt(c.endOffset(t, topic), 10), "--formatter", toolsPackage+formatter).run()
	}
	id := must(c.admin.ListTopics(t.Context(), "jobs"))(t)["jobs"].ID
	quoted := regexp.QuoteMeta(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(id.String()))
	shows(t, stored("__share_group_state", "consumer.group.share.ShareGroupStateMessageFormatter"),
		`"type":0,"data":\{"groupId":"q","topicId":"`+quoted+`","partition":0\}.*"stateEpoch":1,"leaderEpoch":-1,"startOffset":0,`,
		`"type":1,.*"stateBatches":\[\{"firstOffset":0,"lastOffset":9,"deliveryState":0,"deliveryCount":1\}\]`)
	shows(t, stored("__consumer_offsets", "consumer.ShareGroupMessageFormatter"),
		`"type":10,.*"subscribedTopicNames":\["jobs"\]`, `"type":11,.*"epoch":1,`, `"type":12,.*"assignmentEpoch":1\b`,
		`"type":13,.*"topicId":"`+quoted+`","partitions":\[0\]`, `"type":14,.*"memberEpoch":1,.*"partitions":\[0\]`,
		`"type":15,.*"initializedTopics":\[\{"topicId":"`+quoted+`","topicName":"jobs","partitions":\[0\]`)

	shows(t, groups("--delete-offsets", "--topic", "jobs"), `^jobs Successful`)
	shows(t, groups("--delete"), `successful`)
	equal(t, "groups", strings.TrimSpace(c.tool(t, "share-groups", "--list").run()), "")
}

// franz-go's own tests skip what a broker does not advertise, so each must be seen to pass.
func TestFranzGosShareTests(t *testing.T) {
	c := startSite(t, 3, "share.coordinator.state.topic.num.partitions=3", "offsets.topic.num.partitions=3")
	run := exec.CommandContext(t.Context(), "go", "test", "-count=1", "-vet=off", "-v", "-timeout=8m", "-run", "^TestShareGroup", "github.com/twmb/franz-go/pkg/kgo")
	run.Env = append(run.Environ(), "KGO_SEEDS="+strings.Join(c.Seeds(), ","), "KGO_TEST_RF=3", "KGO_TEST_RECORDS=50000")
	output, err := run.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, tail(string(output)))
	}
	shows(t, string(output), `^--- PASS: TestShareGroupETL `, `^--- PASS: TestShareGroupAckOnClose `, `^--- PASS: TestShareGroupOffsetsAdmin `)
}
