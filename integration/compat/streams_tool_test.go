//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/integration/internal/cluster"
)

// streamsCalls are as in testdata/tools.txt. The group "live" has a member, and "idle" and "spare" have had one.
const streamsCalls = `~ --list
~ --list --state
--list --state stable
--list --state asleep
--describe --group live --state
--describe --group idle --state --verbose
--describe --group live --members
--describe --group live --members --verbose
~ --describe --group live
~ --describe --group live --offsets --verbose
--describe --group idle
--describe --group missing
--describe
--reset-offsets --group live --all-input-topics --to-earliest --execute
--reset-offsets --group idle --all-input-topics --to-earliest
--reset-offsets --group idle --all-input-topics --to-latest --dry-run
--reset-offsets --group idle --input-topic other --to-latest --dry-run
--reset-offsets --group idle --input-topic in:0 --shift-by 1 --execute --export --delete-internal-topic idle-by-word-repartition
--reset-offsets --group idle --all-input-topics --to-current --dry-run
--reset-offsets --group idle --all-input-topics --to-current --dry-run --delete-all-internal-topics
--delete-offsets --group live --input-topic in
--delete-offsets --group idle --all-input-topics
--reset-offsets --group idle --all-input-topics --to-current --dry-run
--delete --group live
--delete --group missing
--delete --group spare --delete-all-internal-topics
--delete --group idle
--list`

func TestTheStreamsGroupsToolMatchesKafkas(t *testing.T) {
	var calls []toolCall
	for _, line := range lines(streamsCalls) {
		text, unordered := strings.CutPrefix(line, "~ ")
		calls = append(calls, toolCall{line: line, tool: "streams-groups", args: strings.Fields(text), unordered: unordered})
	}
	theirs := streamsSite(t)
	wants := runInOneJVM(t, theirs, calls)
	ours, link := streamsSite(t), filepath.Join(t.TempDir(), "kafka-streams-groups.sh")
	succeed(t, os.Symlink(must(cluster.Binary())(t), link))
	for i, call := range calls {
		p := (&command{t: t, program: link, args: call.against(t, ours), shown: []string{call.line}}).start()
		_ = p.wait() // the status is compared
		compareAnswers(t, call, toolAnswer{p.stdout(), p.stderr(), p.cmd.ProcessState.ExitCode()}, wants[i])
	}
	for _, c := range []*site{theirs, ours} {
		equal(t, "topics that are left", must(c.admin.ListTopics(t.Context()))(t).Names(),
			[]string{"idle-counts-changelog", "in", "live-by-word-repartition", "live-counts-changelog", "other", "shared-changelog"})
	}
}

func streamsSite(t *testing.T) *site {
	c := startSite(t, 1, "offsets.topic.num.partitions=1", "group.streams.initial.rebalance.delay.ms=0",
		"group.streams.session.timeout.ms=600000", "group.streams.max.session.timeout.ms=600000")
	c.createTopic(t, "in", 1, 1)
	c.createTopic(t, "other", 1, 1)
	c.produce(t, "in", numbers(0, 5))
	broker, none := c.client(t).Broker(1), []kmsg.TaskIDs{}
	for _, group := range []string{"idle", "live", "spare"} {
		var offsets kadm.Offsets
		offsets.AddOffset("in", 0, 2, -1)
		succeed(t, c.admin.CommitAllOffsets(patient(t), group, offsets))
		repartition := group + "-by-word-repartition"
		beats := []*kmsg.StreamsGroupHeartbeatRequest{{
			Group: group, MemberID: "member", RebalanceTimeoutMillis: 60_000, ProcessID: new("process"), ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
			Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
				{SubtopologyID: "0", SourceTopics: []string{"in"}, RepartitionSinkTopics: []string{repartition}},
				{
					SubtopologyID: "1", RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: repartition}},
					StateChangelogTopics: []kmsg.TopicInfo{{Topic: group + "-counts-changelog"}, {Topic: "shared-changelog"}},
				},
			}},
		}}
		if group != "live" {
			beats = append(beats, &kmsg.StreamsGroupHeartbeatRequest{Group: group, MemberID: "member", MemberEpoch: -1})
		}
		for _, beat := range beats {
			equal(t, "error code", must(beat.RequestWith(patient(t), broker))(t).ErrorCode, 0)
		}
	}
	return c
}
