package streams

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
	"sazava/internal/metadata/metadatatest"
)

const (
	oneStandby = "group.streams.num.standby.replicas=1"
	allTasks   = "0_0 0_1 1_0 1_1"
)

func TestATaskMovesOnlyOnceItIsGivenUp(t *testing.T) {
	w := newWorld(t, oneStandby)
	a, b := w.thread("a", "A"), w.thread("b", "B")
	w.equal(a.beat(), allTasks)
	w.equal(b.beat(), "(1_0)")
	w.equal(a.beat(), "0_0 1_0 (1_1)")
	w.equal(b.beat(), "(1_0)")
	w.equal(w.describe().State, "Reconciling")
	w.equal(a.beat(), "0_0 1_0 (1_1)")
	w.equal(b.beat(), "0_1 (1_0) 1_1")
	w.equal(w.describe().State, "Stable")
	w.equal(b.endpoints, "[{{A 80 {map[]}} [{rekeyed [0] {map[]}} {words [0] {map[]}}] [{rekeyed [1] {map[]}}] {map[]}} "+
		"{{B 80 {map[]}} [{rekeyed [1] {map[]}} {words [1] {map[]}}] [{rekeyed [0] {map[]}}] {map[]}}]")

	// The survivor's standby becomes active in one step.
	w.advance(40 * time.Second)
	b.beat()
	w.advance(6 * time.Second)
	w.equal(b.beat(), allTasks)
	w.want(kerr.UnknownMemberID, a.exchange(false))
}

func TestASteadyHeartbeatWritesAndRepeatsNothing(t *testing.T) {
	w := newWorld(t)
	a := w.thread("a", "A")
	settle(a)
	written := len(w.log)
	w.reload()
	resp, err := w.send(a.request())
	w.want(nil, err)
	if len(w.log) != written || resp.ActiveTasks != nil || resp.StandbyTasks != nil || resp.WarmupTasks != nil || resp.PartitionsByUserEndpoint != nil || resp.Status == nil {
		t.Errorf("wrote %d records, and answered %+v", len(w.log)-written, resp)
	}
}

func TestAMemberThatKeepsItsTasksIsRemoved(t *testing.T) {
	w := newWorld(t)
	a, b := w.thread("a", "A"), w.thread("b", "B")
	settle(a)
	b.beat()
	for range 6 {
		w.want(nil, a.exchange(false))
		w.equal(b.beat(), "")
		w.advance(5 * time.Second)
	}
	w.want(kerr.UnknownMemberID, a.exchange(false))
	w.equal(b.beat(), allTasks)
}

func TestMembersThatStartTogetherShareOneAssignment(t *testing.T) {
	w := newWorld(t, "group.streams.initial.rebalance.delay.ms=3000")
	a, b := w.thread("a", "A"), w.thread("b", "B")
	w.equal(a.beat(), "")
	w.advance(2 * time.Second)
	w.equal(b.beat(), "")
	w.equal(b.statuses, []int{assignmentDelayed})
	w.equal(w.describe().State, "Assigning")
	w.advance(time.Second)
	w.equal(a.beat(), "0_0 1_0")
	w.equal(a.statuses, "[]")
}

func TestALateCommitHoldsOnlyForTasksHeldSince(t *testing.T) {
	w := newWorld(t)
	a, b := w.thread("a", "A"), w.thread("b", "B")
	settle(a)
	first := a.epoch
	settle(b, a)
	w.want(nil, w.commit("a", first, "words", 0))
	w.want(kerr.StaleMemberEpoch, w.commit("a", first, "words", 1))
	w.want(nil, b.leave(leaveEpoch, false))
	w.equal(a.beat(), allTasks)
	w.compact(true)
	w.reload()
	w.want(nil, w.commit("a", first, "rekeyed", 0))
	w.want(kerr.StaleMemberEpoch, w.commit("a", first, "rekeyed", 1))
	w.want(kerr.StaleMemberEpoch, w.commit("a", a.epoch+1, "words", 0))
	w.want(kerr.UnknownMemberID, w.commit("", -1, "words", 0))
}

func TestNoTaskRunsWhileTheTopicsAreWrong(t *testing.T) {
	w := newWorld(t)
	w.image = metadatatest.WithoutTopic(w.image, "words")
	a := w.thread("a", "A")
	w.equal(a.beat(), "")
	w.equal(a.statuses, "[1]")
	w.equal(w.describe().State, "NotReady")
	w.createTopic("words", 2)
	w.equal(a.beat(), allTasks)
	w.equal(a.statuses, "[]")
	w.createTopic("words", 3)
	w.equal(a.beat(), "")
	w.equal(a.statuses, "[2]")
}

func TestAStaticMemberGetsItsTasksBack(t *testing.T) {
	w := newWorld(t, "group.streams.max.size=2")
	a, b, again := w.thread("a", "A"), w.thread("b", "B"), w.thread("again", "A")
	a.instance, again.instance = new("i"), new("i")
	settle(a, b)
	w.want(kerr.UnreleasedInstanceID, again.exchange(false))
	w.want(kerr.GroupMaxSizeReached, w.thread("c", "C").exchange(false))
	had, epoch, stale := a.beat(), w.describe().Epoch, a.request()
	w.want(nil, a.leave(awayEpoch, false))
	w.equal(again.beat(), had)
	w.equal(w.describe().Epoch, epoch)
	_, err := w.send(stale)
	w.want(kerr.FencedInstanceID, err)
}

func TestAShutdownLastsUntilAllHaveStopped(t *testing.T) {
	w := newWorld(t)
	a, b := w.thread("a", "A"), w.thread("b", "B")
	b.instance = new("i")
	settle(a, b)
	w.want(nil, a.leave(leaveEpoch, true))
	b.beat()
	w.equal(b.statuses, []int{shutdownApplication})
	w.want(nil, b.leave(awayEpoch, false))
	b.beat()
	w.equal(b.statuses, "[]")
}

func TestOnlyNewClientsHearOfMissingTags(t *testing.T) {
	w := newWorld(t, "group.streams.rack.aware.assignment.tags=zone")
	for version, want := range []int{0, 1} {
		req := w.thread("a", "A").request()
		req.Version = int16(version)
		resp, err := w.send(req)
		w.want(nil, err)
		w.equal(len(resp.Status), want)
	}
}

func TestReportedStateDrawsItsTask(t *testing.T) {
	w := newWorld(t, "group.streams.initial.rebalance.delay.ms=3000")
	a, b := w.thread("a", "A"), w.thread("b", "B")
	req := b.request()
	req.TaskOffsets = []kmsg.TaskOffset{{SubtopologyID: "1", Offset: 50}, {SubtopologyID: "gone", Offset: 1}}
	_, err := w.send(req)
	w.want(nil, err)
	w.equal(w.describe().Members[0].TaskOffsets, req.TaskOffsets[:1])
	w.advance(3 * time.Second)
	if got := a.beat(); strings.Contains(got, "1_0") || len(a.granted) != 2 {
		t.Errorf("the member without state got %s", got)
	}
}

func TestABadHeartbeatChangesNothing(t *testing.T) {
	w := newWorld(t)
	a := w.thread("a", "A")
	settle(a)
	written := len(w.log)
	try := func(base *thread, want *kerr.Error, edits ...func(*request)) {
		t.Helper()
		for i, edit := range edits {
			req := base.request()
			edit(req)
			if _, err := w.send(req); !errors.Is(err, want) || len(w.log) != written {
				t.Errorf("%v, case %d: got %v, and %d records", want, i, err, len(w.log)-written)
			}
		}
	}
	lists := func(tasks ...kmsg.TaskIDs) func(*request) {
		return func(r *request) { r.ActiveTasks, r.StandbyTasks, r.WarmupTasks = tasks, tasks[:0], tasks[:0] }
	}
	try(w.thread("b", "B"), kerr.InvalidRequest,
		func(r *request) { r.Group = " " },
		func(r *request) { r.MemberID = "" },
		func(r *request) { r.MemberID = strings.Repeat("m", 40_000) },
		func(r *request) { r.InstanceID = new("") },
		func(r *request) { r.Topology = nil },
		func(r *request) { r.RebalanceTimeoutMillis = unchangedTimeout },
		func(r *request) { r.ActiveTasks, r.StandbyTasks, r.WarmupTasks = nil, nil, nil },
		lists(kmsg.TaskIDs{SubtopologyID: "0", Partitions: []int32{0}}),
		func(r *request) { r.Topology.Epoch++ },
		func(r *request) { r.Topology.Subtopologies[1].StateChangelogTopics = nil },
	)
	try(a, kerr.InvalidRequest,
		func(r *request) { r.MemberEpoch = -3 },
		func(r *request) { r.MemberEpoch = awayEpoch },
		func(r *request) { r.Topology = wordCount() },
		func(r *request) { r.StandbyTasks = []kmsg.TaskIDs{} },
		lists(kmsg.TaskIDs{SubtopologyID: "0", Partitions: []int32{2}}),
		lists(kmsg.TaskIDs{SubtopologyID: "9", Partitions: []int32{0}}),
		lists(kmsg.TaskIDs{SubtopologyID: "0", Partitions: make([]int32, 20_001)}),
	)
	try(a, kerr.FencedMemberEpoch, func(r *request) { r.MemberEpoch++ }, func(r *request) { r.MemberEpoch-- })
	try(a, kerr.UnknownMemberID, func(r *request) { r.MemberID = "b" }, func(r *request) { r.MemberID, r.MemberEpoch = "b", leaveEpoch })
	try(a, kerr.GroupIDNotFound, func(r *request) { r.Group = "other" })
}

func TestAGroupThatDoesNotFitInMemoryIsRefused(t *testing.T) {
	w := newWorld(t)
	w.budget = shard.NewBudget(1 << 20)
	w.reload()
	w.createTopic("words", 5000)
	w.want(kerr.PolicyViolation, w.thread("a", "A").exchange(false))
	w.equal(len(w.log), 0)
	w.equal(w.image.Topic("store") == nil, true)
}

func (w *world) joinClassic() (memberID string, err error) {
	req := &kmsg.JoinGroupRequest{Group: "app", SessionTimeoutMillis: 10_000, ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "stream"}}}
	err = w.decide(func(m *group.Machine) error {
		return m.Join(group.Client{}, req, func(resp *kmsg.JoinGroupResponse) { memberID = resp.MemberID })
	})
	return memberID, err
}

func TestAStoppedApplicationChangesProtocolAndKeepsItsOffsets(t *testing.T) {
	w := newWorld(t, "group.initial.rebalance.delay.ms=0")
	a := w.thread("a", "A")
	wantType := func(want string) {
		t.Helper()
		// A load that compaction overtakes can miss the tombstones between the two kinds.
		whole := w.log
		for _, log := range [][]shard.Record{slices.DeleteFunc(slices.Clone(whole), func(r shard.Record) bool { return r.Value == nil }), whole} {
			w.equal(w.m.List()[0].GroupType, want)
			w.log = log
			w.reload()
			w.equal(w.m.List()[0].GroupType, want)
			w.equal(w.offsets(), 1)
		}
	}
	w.want(nil, w.commit("", -1, "words", 0))
	_, err := w.joinClassic()
	w.want(nil, err)
	w.want(kerr.GroupIDNotFound, a.exchange(false))
	w.advance(time.Minute)
	w.equal(a.beat(), allTasks)
	wantType("streams")

	_, err = w.joinClassic()
	w.want(kerr.InconsistentGroupProtocol, err)
	w.want(kerr.NonEmptyGroup, w.decide(func(m *group.Machine) error { return m.Delete("app") }))
	w.want(nil, a.leave(leaveEpoch, false))
	member, err := w.joinClassic()
	w.want(nil, err)
	w.equal(member, "-id")
	wantType("classic")
}

func TestOffsetsAgeFromWhenTheApplicationStopped(t *testing.T) {
	w := newWorld(t, "offsets.retention.minutes=2", "offsets.retention.check.interval.ms=1000")
	a := w.thread("a", "A")
	a.beat()
	w.want(nil, w.commit("a", a.epoch, "words", 0))
	for range 10 {
		w.advance(30 * time.Second)
		a.beat()
	}
	w.want(nil, a.leave(leaveEpoch, false))
	w.reload()
	w.advance(110 * time.Second)
	w.equal(w.offsets(), 1)
	w.advance(20 * time.Second)
	w.compact(true)
	w.equal(len(w.log), 0)
	w.equal(len(w.m.List()), 0)
	w.equal(w.budget.Used(), shard.Usage{})
}

func TestAStaticMemberThatReturnsInAnotherProcessWaitsForItsStandbys(t *testing.T) {
	w := newWorld(t, oneStandby, "group.streams.assignment.interval.ms=1000")
	a, b, again := w.thread("a", "A"), w.thread("b", "B"), w.thread("again", "B")
	a.instance, again.instance = new("i"), new("i")
	settle(a, b)
	w.advance(time.Second)
	settle(a, b)
	w.equal(b.beat(), "0_1 (1_0) 1_1")
	w.want(nil, a.leave(awayEpoch, false))
	w.equal(again.beat(), "0_0")
	w.advance(time.Second)
	settle(again, b)
	w.equal(again.beat(), "0_0 1_0")
	w.equal(b.beat(), "0_1 1_1")
}
