//go:build compat

package compat

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/streamsadmin"
)

func TestAStreamsGroupCountsExactlyThroughKills(t *testing.T) {
	c := startSite(t, 3, "default.replication.factor=3", "min.insync.replicas=2",
		"group.streams.min.session.timeout.ms=10000", "group.streams.min.heartbeat.interval.ms=500")
	c.createTopic(t, "words", 4, 3)
	c.createTopic(t, "counts", 3, 3)
	c.tool(t, "configs", "--alter", "--group", "exact-count", "--add-config",
		"streams.num.standby.replicas=1,streams.session.timeout.ms=10000,streams.heartbeat.interval.ms=500").run()
	w := &wordCount{
		t: t, counts: map[string]int{},
		producer: c.client(t, kgo.DefaultProduceTopic("words")),
		consumer: c.client(t, kgo.ConsumeTopics("counts"), kgo.FetchIsolationLevel(kgo.ReadCommitted())),
	}
	states := map[string]string{"one": t.TempDir(), "two": t.TempDir()}
	start := func(name string, settings ...string) *process {
		return java(t, kafkaJars, "testdata/ExactCount.java", append([]string{c.Bootstrap(), states[name], "application.server=" + name + ":80"}, settings...)...).start()
	}
	coordinator := func() int32 { return c.admin.FindGroupCoordinators(t.Context(), "exact-count")["exact-count"].NodeID }
	awaitShares := func(members, active, standby int) {
		t.Helper()
		eventually(t, "the tasks are shared out", func() bool {
			w.step(true)
			g, err := streamsadmin.Describe(t.Context(), w.producer, coordinator(), "exact-count")
			return err == nil && g.State == "Stable" && len(g.Members) == members && !slices.ContainsFunc(g.Members, func(m kmsg.StreamsGroupDescribeResponseGroupMember) bool {
				return len(streamsadmin.TaskNames(m.Assignment.ActiveTasks)) != active || len(streamsadmin.TaskNames(m.Assignment.StandbyTasks)) != standby
			})
		})
	}
	awaitTransactions := func() {
		t.Helper()
		eventually(t, "both instances have a transaction open", func() bool {
			w.step(true)
			listed, _ := c.admin.ListTransactions(t.Context(), nil, []string{"Ongoing"})
			return len(listed) == 2
		})
	}

	// The application begins as a classic group, whose offsets and state it must keep.
	classic := start("one", "main.consumer.session.timeout.ms=6000")
	w.flow()
	classic.kill()
	eventually(t, "the classic group is empty", func() bool {
		return must(c.admin.DescribeGroups(patient(t), "exact-count"))(t)["exact-count"].State == "Empty"
	})

	const streams = "group.protocol=streams"
	one, two := start("one", streams), start("two", streams)
	awaitShares(2, 4, 2)
	w.flow()
	eventually(t, "each instance knows where to send a query", func() bool {
		return strings.Contains(one.stdout(), "[one, two]") && strings.Contains(two.stdout(), "[one, two]")
	})
	shows(t, c.tool(t, "streams-groups", "--describe", "--group", "exact-count", "--members").run(), `ACTIVE: 0:\[\d,\d\]; 1:\[\d,\d\]; STANDBY: 1:\[\d,\d\];`)

	awaitTransactions()
	one.kill()
	awaitShares(1, 8, 0)
	w.flow()
	start("one", streams)
	awaitShares(2, 4, 2)

	awaitTransactions()
	c.kill(t, coordinator())
	w.flow()
	c.restart(t)
	awaitShares(2, 4, 2)
	w.flow()
	w.finish()
}
