//go:build compat

package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

func TestClusterAndQuorumTools(t *testing.T) {
	c := startSite(t, 3)
	id := must(c.admin.BrokerMetadata(t.Context()))(t).Cluster
	shows(t, c.tool(t, "cluster", "cluster-id").run(), `^Cluster ID: `+id+`$`)
	endpoints := c.tool(t, "cluster", "list-endpoints").run()
	for i, address := range c.Seeds() {
		shows(t, endpoints, fmt.Sprintf(`^%d %s `, i+1, strings.Replace(address, ":", " ", 1)))
	}

	shows(t, c.tool(t, "metadata-quorum", "describe", "--status").run(),
		`^ClusterId: `+id+`$`, `^LeaderId: [123]$`, `^HighWatermark: [1-9]`,
		`^CurrentVoters: .*"id": 1\b`, `^CurrentVoters: .*"id": 2\b`, `^CurrentVoters: .*"id": 3\b`)
	replication := c.tool(t, "metadata-quorum", "describe", "--replication").run()
	equal(t, "leaders and followers", [2]int{strings.Count(replication, "Leader"), strings.Count(replication, "Follower")}, [2]int{1, 2})

	// A broker that is only down still takes replicas of new topics.
	placeThree := func() error {
		return must(c.admin.ValidateCreateTopics(patient(t), 1, 3, nil, "wide"))(t).Error()
	}
	c.stop(t, 3)
	succeed(t, placeThree())
	everyBroker := func() string { return c.tool(t, "cluster", "list-endpoints", "--include-fenced-brokers").run() }
	eventually(t, "the stopped broker is listed as fenced", func() bool {
		return regexp.MustCompile(`(?m)^3 .* fenced `).MatchString(everyBroker())
	})
	shows(t, c.tool(t, "cluster", "unregister", "--id", "3").run(), `Broker 3 is no longer registered`)
	eventually(t, "three replicas are too many", func() bool { return errors.Is(placeThree(), kerr.InvalidReplicationFactor) })
}

func TestControllersAreRemovedAndAddedWithKafkasTool(t *testing.T) {
	c := startSite(t, 3)
	quorum := func(args ...string) string { return c.tool(t, "metadata-quorum", args...).run() }
	listed := regexp.MustCompile(`"id": 3, "directoryId": "([^"]+)"`).FindStringSubmatch(quorum("describe", "--status"))
	if listed == nil {
		t.Fatal("voter 3 has no directory id")
	}
	shows(t, quorum("remove-controller", "--controller-id", "3", "--controller-directory-id", listed[1]), `Removed .*controller 3`)
	shows(t, must(c.Command(patient(t), "cluster", "voters"))(t), `\A.*\n1 .*\n2 .*\n\z`)
	shows(t, quorum("--command-config", c.Node(3).SettingsFile(), "add-controller"), `Added controller 3`)
	shows(t, must(c.Command(patient(t), "cluster", "voters"))(t), `^3 \S+ follower`)
}

func TestReassignPartitionsTool(t *testing.T) {
	c := startSite(t, 3, "log.segment.delete.delay.ms=0")
	c.createTopic(t, "moved", 1, 1)
	records := bulkyLines(4000)
	c.produce(t, "moved", records)
	home := c.partition(t, "moved").Leader
	away := home%3 + 1
	reassign := func(args ...string) string { return c.tool(t, "reassign-partitions", args...).run() }
	moving := func() bool {
		return len(must(c.admin.ListPartitionReassignments(t.Context(), kadm.TopicsSet{"moved": {0: {}}}))(t)) > 0
	}

	topics := tempFile(t, "topics.json", `{"version": 1, "topics": [{"topic": "moved"}]}`)
	proposal := lines(reassign("--generate", "--topics-to-move-json-file", topics, "--broker-list", strconv.Itoa(int(away))))
	plan := tempFile(t, "plan.json", proposal[len(proposal)-1])

	// At this rate the move would take over an hour, so it is there to be cancelled.
	shows(t, reassign("--execute", "--reassignment-json-file", plan, "--throttle", "1000"), `Successfully started`)
	shows(t, reassign("--verify", "--reassignment-json-file", plan), `moved-0 is still in progress`)
	shows(t, reassign("--cancel", "--reassignment-json-file", plan), `Successfully cancelled`)
	equal(t, "moving after the cancel", moving(), false)
	equal(t, "replicas after the cancel", c.partition(t, "moved").Replicas, []int32{home})

	reassign("--execute", "--reassignment-json-file", plan, "--throttle", "1000000000")
	eventually(t, "the move ends", func() bool { return !moving() })
	shows(t, reassign("--verify", "--reassignment-json-file", plan), `moved-0 is completed`, `Clearing broker-level throttles`)
	equal(t, "replicas", c.partition(t, "moved").Replicas, []int32{away})
	equal(t, "the records are the same", c.consume(t, "moved", 4000) == records, true)
	eventually(t, "the old replica is deleted", func() bool { return len(c.partitionFiles(t, home, "moved-0", "*.log")) == 0 })
	for _, config := range must(c.admin.DescribeTopicConfigs(t.Context(), "moved"))(t)[0].Configs {
		if strings.HasSuffix(config.Key, "throttled.replicas") {
			equal(t, config.Key, config.MaybeValue(), "")
		}
	}
}

// bulkyLines returns lines of 2 KB.
func bulkyLines(count int) string {
	return strings.ReplaceAll(numbers(0, count), "\n", strings.Repeat(".", 2000)+"\n")
}

// The verifiable producer and consumer print one of these on each line.
type event struct {
	Name   string
	Value  string
	Offset int64
}

func events(t *testing.T, p *process, name string) []event {
	t.Helper()
	var all []event
	for line := range strings.Lines(p.stdout()) {
		var e event
		if !strings.HasSuffix(line, "\n") {
			break // still being written
		}
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		if e.Name == name {
			all = append(all, event{Value: e.Value, Offset: e.Offset})
		}
	}
	return all
}

func TestLeaderKillLosesNothing(t *testing.T) {
	c := startSite(t, 3, "min.insync.replicas=2", "auto.leader.rebalance.enable=false")
	c.createTopic(t, "verified", 1, 3)
	preferred := c.partition(t, "verified").Leader
	describe := func() string { return c.tool(t, "topics", "--describe", "--topic", "verified").run() }

	consumer := c.tool(t, "verifiable-consumer", "--topic", "verified", "--group-id", "verifier", "--verbose").start()
	// Unlike other Java producers, this one does not retry unless told to.
	retries := tempFile(t, "producer.properties", "enable.idempotence=true\nretries=2147483647\n")
	producer := c.tool(t, "verifiable-producer", "--topic", "verified", "--throughput", "200", "--acks", "-1", "--command-config", retries).start()
	flows := func() {
		t.Helper()
		before := len(events(t, consumer, "record_data"))
		eventually(t, "records flow", func() bool { return len(events(t, consumer, "record_data")) > before+200 })
	}

	flows()
	c.kill(t, preferred)
	eventually(t, "the leader is replaced", func() bool {
		p := c.partition(t, "verified")
		return p.Leader != -1 && !slices.Contains(p.ISR, preferred)
	})
	others := fmt.Sprintf(`[^%d,]`, preferred)
	shows(t, describe(), `Leader: `+others+` Replicas: \d,\d,\d Isr: `+others+`,`+others+`\s`)
	flows()

	c.restart(t)
	eventually(t, "the replica is in sync again", func() bool { return len(c.partition(t, "verified").ISR) == 3 })
	shows(t, describe(), `Leader: `+others+` Replicas: \d,\d,\d Isr: \d,\d,\d\s`)
	shows(t, c.tool(t, "leader-election", "--election-type", "preferred", "--topic", "verified", "--partition", "0").run(), `Successfully completed`)
	eventually(t, "the preferred replica leads", func() bool { return c.partition(t, "verified").Leader == preferred })
	flows()

	producer.stop()
	equal(t, "failed sends", len(events(t, producer, "producer_send_error")), 0)
	acknowledged := events(t, producer, "producer_send_success")
	for i, record := range acknowledged {
		equal(t, "acknowledged record", record, event{Value: strconv.Itoa(i), Offset: int64(i)})
	}
	eventually(t, "the consumer catches up", func() bool {
		return slices.Contains(events(t, consumer, "record_data"), acknowledged[len(acknowledged)-1])
	})
	consumer.stop()
	equal(t, "consumed records", events(t, consumer, "record_data"), acknowledged)
}
