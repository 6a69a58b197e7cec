//go:build compat

package compat

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestACLsTool(t *testing.T) {
	c := startSite(t, 3, "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "allow.everyone.if.no.acl.found=true")
	c.createTopic(t, "pay-in", 3, 3)
	acls := func(args string) *command { return c.tool(t, "acls", strings.Fields(args)...) }
	// Each broker leads one of the partitions.
	everyBrokerAnswers := func(want error) {
		t.Helper()
		for partition := range int32(3) {
			eventually(t, "the ACLs hold", func() bool {
				producer := c.client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
				return errors.Is(producer.ProduceSync(patient(t), &kgo.Record{Topic: "pay-in", Partition: partition}).FirstErr(), want)
			})
		}
	}

	acls("--add --allow-principal User:ANONYMOUS --consumer --group readers --topic pay- --resource-pattern-type prefixed").run()
	everyBrokerAnswers(kerr.TopicAuthorizationFailed)
	acls("--add --allow-principal User:ANONYMOUS --allow-host 127.0.0.1 --operation Write --topic pay-in").run()
	everyBrokerAnswers(nil)
	shows(t, acls("--list --topic pay-in --resource-pattern-type match").run(),
		`name=pay-, patternType=PREFIXED`, `principal=User:ANONYMOUS, host=\*, operation=READ, permissionType=ALLOW`, `host=127\.0\.0\.1, operation=WRITE`)
	acls("--remove --force --topic pay-in").run()
	everyBrokerAnswers(kerr.TopicAuthorizationFailed)
}

func TestQuotasSlowClients(t *testing.T) {
	c := startSite(t, 1, "quota.window.num=2")
	c.createTopic(t, "rationed", 1, 1)
	configs := func(args string) *command { return c.tool(t, "configs", strings.Fields(args)...) }
	const entity = " --entity-type users --entity-name ANONYMOUS --entity-type clients --entity-default"
	configs("--alter --add-config producer_byte_rate=100000,consumer_byte_rate=100000" + entity).run()
	shows(t, configs("--describe"+entity).run(), `'ANONYMOUS'.*default client-id.*producer_byte_rate=100000`)

	// Of 500 kB, a second's worth passes at once and the last request is not waited for.
	report := tool(t, "producer-perf-test", "--topic", "rationed", "--num-records", "500", "--record-size", "1000", "--throughput", "-1", "--print-metrics",
		"--command-property", "bootstrap.servers="+c.Bootstrap()).run()
	shows(t, report, `^500 records sent, (1[0-4]\d|\d\d?)\.\d+ records/sec`, `produce-throttle-time-max:\S+ : [1-9]`)

	began := time.Now()
	poll(t, c.client(t, kgo.ConsumeTopics("rationed")), 500)
	if took := time.Since(began); took < 2*time.Second {
		t.Errorf("500 kB were read in %v", took)
	}
	shows(t, c.tool(t, "consumer-perf-test", "--topic", "rationed", "--num-records", "500", "--timeout", "120000", "--print-metrics").run(),
		`, 500, `, `fetch-throttle-time-max:\S+ : [1-9]`)

	configs("--alter --delete-config producer_byte_rate,consumer_byte_rate" + entity).run()
	equal(t, "quotas left", len(must(c.admin.DescribeClientQuotas(t.Context(), false, nil))(t)), 0)
}
