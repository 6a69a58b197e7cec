package cli

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAStreamsGroupIsShownAndRewound(t *testing.T) {
	s := newShell(t, 1, "create.topics=in:2:1", "group.streams.initial.rebalance.delay.ms=0")
	s.feed("a\nb\n", "produce in --partition 0")
	s.run("group reset app --topic in --to start")
	none := []kmsg.TaskIDs{}
	beat := &kmsg.StreamsGroupHeartbeatRequest{
		Group: "app", MemberID: "m", RebalanceTimeoutMillis: 60_000, ProcessID: new("p"), ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
		Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{SubtopologyID: "0", SourceTopics: []string{"in"}}}},
	}
	send := func() {
		resp, err := beat.RequestWith(t.Context(), s.client().Broker(1))
		succeed(t, err)
		equal(t, "error code", resp.ErrorCode, 0)
	}
	send()
	s.shows("group list", "app streams Stable.*")
	s.shows("group describe app", "Group app is Stable, with 1 member and a lag of 2.", "m p 0_0,0_1.*", "in 0 0 2 2 m")
	s.fails("", "group reset app --to end", "the current state is Stable")

	beat.MemberEpoch, beat.Topology = -1, nil
	send()
	s.shows("group reset app --to end", "in 0 0 2")
	s.run("group delete app")
	s.fails("", "group describe app", "not found")
}
