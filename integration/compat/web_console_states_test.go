//go:build compat

package compat

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A stage is a cluster, and a browser on its console.
type stage struct {
	*site
	page    *tab
	console string
}

// sees opens a group's page until it shows all the texts, which is quicker than the page's own refresh.
func (s *stage) sees(group, selector string, texts ...string) {
	s.page.t.Helper()
	for deadline := time.Now().Add(browserPatience); ; time.Sleep(200 * time.Millisecond) {
		// A new address makes the page ask at once.
		s.page.do(chromedp.Navigate(fmt.Sprintf("%s#/group?name=%s&look=%d", s.console, group, time.Now().UnixNano())))
		s.page.awaits("h1", group)
		s.page.awaits("main", "coordinated by")
		shown, all := s.page.text(selector), true
		for _, text := range texts {
			all = all && strings.Contains(shown, text)
		}
		if all {
			return
		}
		if time.Now().After(deadline) {
			s.page.t.Fatalf("%s never showed %q. The page shows:\n%s", group, texts, s.page.text("body"))
		}
	}
}

func (s *stage) says(group string, texts ...string) {
	s.page.t.Helper()
	s.sees(group, ".finding", texts...)
}

// omits is about the page that is open.
func (s *stage) omits(texts ...string) {
	s.page.t.Helper()
	findings := s.page.text(".finding")
	for _, text := range texts {
		if strings.Contains(findings, text) {
			s.page.t.Errorf("%s should not be told %q:\n%s", s.page.text("h1"), text, findings)
		}
	}
}

func (s *stage) commit(t *testing.T, group, topic string, offset int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, offset, -1)
	eventually(t, "a commit", func() bool { return s.admin.CommitAllOffsets(patient(t), group, offsets) == nil })
}

// Each story plays its beginning, and returns its end. So the waits of all pass together.
func TestWebConsoleGroupStates(t *testing.T) {
	c, console := startWithConsole(t, 3, "group.consumer.min.heartbeat.interval.ms=300", "group.consumer.heartbeat.interval.ms=300",
		"group.consumer.min.session.timeout.ms=6000", "group.consumer.session.timeout.ms=600000", "group.consumer.max.session.timeout.ms=600000",
		"group.streams.initial.rebalance.delay.ms=0")
	s := &stage{c, openBrowser(t), console}
	for topic, partitions := range map[string]int32{"orders": 1, "pair": 2} {
		c.createTopic(t, topic, partitions, 3)
	}
	c.produce(t, "orders", numbers(0, 10))
	s.commit(t, "first", "orders", 0) // The coordinators are up after this.

	protocols := map[string]kgo.Opt{"classic": kgo.Balancers(kgo.RangeBalancer()), "consumer": kgo.ServerSideBalancer()}
	ends := []func(){s.streamsNotReady(t), s.shareTroubles(t)}
	for protocol, option := range protocols {
		ends = append(ends, s.staticMemberStops(t, protocol, option), s.memberTimesOut(t, "dead-"+protocol, option))
	}
	for protocol, option := range protocols {
		s.allGoesWell(t, "well-"+protocol, option)
		s.topicGoesMissing(t, "missing-"+protocol, option)
		s.keepsRebalancing(t, protocol, option)
	}
	for _, end := range ends {
		end()
	}
	s.leaderStops(t, protocols) // It comes last, as it moves coordinators.
}

func (s *stage) allGoesWell(t *testing.T, group string, protocol kgo.Opt) {
	s.commit(t, group, "orders", 2)
	m := s.join(t, group, "orders", protocol)
	s.says(group, "Records wait")
	succeed(t, m.CommitRecords(patient(t), m.PollRecords(patient(t), 1).Records()...))
	s.says(group, "Consuming")
	succeed(t, m.CommitRecords(patient(t), &kgo.Record{Topic: "orders", Offset: 9, LeaderEpoch: -1}))
	s.says(group, "Up to date")

	left := group + "-left"
	s.commit(t, left, "orders", 4)
	s.join(t, left, "orders", protocol).Close()
	s.says(left, "Nobody is consuming", "its lag is 6.")

	fresh := group + "-fresh"
	s.join(t, fresh, "orders", protocol)
	s.says(fresh, "The lag is not known")
}

func (s *stage) memberTimesOut(t *testing.T, group string, protocol kgo.Opt) (end func()) {
	alter := kmsg.NewPtrIncrementalAlterConfigsRequest()
	alter.Resources = []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: group,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "consumer.session.timeout.ms", Value: new("6000")}},
	}}
	succeed(t, kerr.ErrorForCode(must(alter.RequestWith(patient(t), s.client(t)))(t).Resources[0].ErrorCode))
	s.commit(t, group, "orders", 5)
	m := s.join(t, group, "orders", protocol, kgo.SessionTimeout(6*time.Second))
	succeed(t, m.PollRecords(patient(t), 1).Err())
	m.kill()
	return func() {
		s.says(group, "Members have changed", "1 joined, 1 timed out", "Nobody is consuming")
		s.omits("keeps", "Stuck")
	}
}

func (s *stage) topicGoesMissing(t *testing.T, group string, protocol kgo.Opt) {
	const missing = "Subscribed to a topic that is not there"
	topic := group + "-topic"
	s.createTopic(t, topic, 1, 3)
	s.join(t, group, topic, protocol)
	s.says(group, "Up to date")
	must(s.admin.DeleteTopic(patient(t), topic))(t)
	s.says(group, missing, "Members ask for "+topic+".")
	s.page.photograph(group)
	s.createTopic(t, topic, 1, 3)
	s.says(group, "Up to date")
	s.omits(missing)
}

func (s *stage) staticMemberStops(t *testing.T, protocol string, option kgo.Opt) (end func()) {
	group := "away-" + protocol
	join := func() *mortal {
		return s.join(t, group, "orders", option, kgo.InstanceID("billing-0"), kgo.SessionTimeout(10*time.Minute))
	}
	s.commit(t, group, "orders", 5)
	m := join()
	succeed(t, m.PollRecords(patient(t), 1).Err())
	if protocol == "classic" {
		m.Close()
	} else {
		// franz-go's own leave lacks the instance id, and is refused.
		leave := kmsg.NewPtrConsumerGroupHeartbeatRequest()
		leave.Group, leave.InstanceID, leave.MemberEpoch = group, new("billing-0"), -2
		leave.MemberID, _ = m.GroupMetadata()
		m.kill()
		succeed(t, kerr.ErrorForCode(must(leave.RequestWith(patient(t), s.client(t)))(t).ErrorCode))
	}
	s.says(group)
	return func() {
		// In the classic protocol, a static member stops without a word.
		said, unsaid := "A static member is away", "gone silent"
		if protocol == "classic" {
			said, unsaid = unsaid, said
		}
		s.says(group, said, `"billing-0" on `, "session of 10m0s")
		s.omits(unsaid, "Stuck")
		s.page.photograph(group)
		m = join()
		succeed(t, m.PollRecords(patient(t), 1).Err())
		succeed(t, m.CommitRecords(patient(t), &kgo.Record{Topic: "orders", Offset: 9, LeaderEpoch: -1}))
		s.says(group, "Up to date")
	}
}

func (s *stage) keepsRebalancing(t *testing.T, protocol string, option kgo.Opt) {
	const restless = "The group keeps rebalancing"
	group := "restless-" + protocol
	// The classic protocol shows no generation, so one member holds each rebalance until the page has seen it.
	var gate sync.Mutex
	fickle := s.join(t, group, "pair", option, kgo.HeartbeatInterval(300*time.Millisecond))
	s.join(t, group, "pair", option, kgo.HeartbeatInterval(300*time.Millisecond), kgo.OnPartitionsRevoked(func(context.Context, *kgo.Client, map[string][]int32) {
		gate.Lock()
		defer gate.Unlock()
	}))
	s.sees(group, "main", "Stable")
	s.omits(restless)
	for round := range 5 {
		topic := fmt.Sprintf("%s-%d", group, round)
		s.createTopic(t, topic, 1, 3)
		func() {
			gate.Lock()
			defer gate.Unlock()
			fickle.AddConsumeTopics(topic)
			if protocol == "classic" {
				s.sees(group, "main", "Preparing")
				if round == 0 { // Later, the warning takes the verdict's place.
					s.page.awaits(".finding", "Partitions are being handed out")
				}
			}
		}()
		s.sees(group, "main", "Stable", topic)
	}
	s.says(group, restless, "no member joined or left")
	s.omits("keeps joining anew", "Members have changed")
	s.page.photograph(group)
}

func (s *stage) leaderStops(t *testing.T, protocols map[string]kgo.Opt) {
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = []kmsg.CreateTopicsRequestTopic{{
		Topic: "lonely", NumPartitions: -1, ReplicationFactor: -1, ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{3}}},
	}}
	succeed(t, kerr.ErrorForCode(must(create.RequestWith(patient(t), s.client(t)))(t).Topics[0].ErrorCode))
	s.produce(t, "lonely", numbers(0, 10))
	for protocol, option := range protocols {
		s.commit(t, "leaderless-"+protocol, "lonely", 10)
		s.join(t, "leaderless-"+protocol, "lonely", option)
		s.says("leaderless-"+protocol, "Up to date")
	}
	s.stop(t, 3)
	for protocol := range protocols {
		s.says("leaderless-"+protocol, "No leader for lonely-0")
		s.omits("Up to date", "Stuck", "not there")
		s.page.awaits("main", "leaves out 1 partition")
		s.page.photograph("leaderless-" + protocol)
	}
}

func (s *stage) shareTroubles(t *testing.T) (end func()) {
	for _, name := range []string{"holding", "trimmed", "grown", "strayed"} {
		s.createTopic(t, name, 1, 3)
		s.produce(t, name, numbers(0, 1))
		must(s.Command(patient(t), "consume", name, "--share", name, "-n", "1"))(t)
		s.produce(t, name, numbers(1, 9))
	}
	holder := s.client(t, kgo.ShareGroup("holding"), kgo.ConsumeTopics("holding"))
	for _, record := range holder.PollFetches(patient(t)).Records() {
		if record.Offset > 1 {
			record.Ack(kgo.AckAccept)
		}
	}
	succeed(t, holder.FlushAcks(patient(t)))
	s.says("holding")
	s.client(t, kgo.ShareGroup("strayed"), kgo.ConsumeTopics("pair"))
	s.says("strayed")

	var cut kadm.Offsets
	cut.AddOffset("trimmed", 0, 8, -1)
	must(s.admin.DeleteRecords(patient(t), cut))(t)
	s.says("trimmed", "Records were deleted unfinished from trimmed-0", "now starts at 8")

	must(s.admin.UpdatePartitions(patient(t), 2, "grown"))(t)
	producer := s.client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	eventually(t, "the new partition takes a record", func() bool {
		return producer.ProduceSync(patient(t), &kgo.Record{Topic: "grown", Partition: 1}).FirstErr() == nil
	})
	s.says("grown", "Nobody has fetched from grown-1")
	return func() {
		s.says("holding", "Stuck on holding-0", "Offset 1 ", "Later records are finished", "See that record")
		s.says("strayed", "No member is assigned strayed-0")
	}
}

type subtopology = kmsg.StreamsGroupHeartbeatRequestTopologySubtopology

// runStreams sends the heartbeats of one stream thread until the test ends.
func (s *stage) runStreams(t *testing.T, group string, subtopologies ...subtopology) {
	t.Helper()
	client, none := s.client(t), []kmsg.TaskIDs{}
	req := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	req.Group, req.MemberID, req.RebalanceTimeoutMillis, req.ProcessID = group, "thread", 600_000, new("process")
	req.ActiveTasks, req.StandbyTasks, req.WarmupTasks = none, none, none
	req.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: subtopologies}
	beat := func() bool {
		coordinator := s.admin.FindGroupCoordinators(t.Context(), group)[group]
		resp, err := req.RequestWith(t.Context(), client.Broker(int(coordinator.NodeID)))
		if err != nil || resp.ErrorCode != 0 {
			return false
		}
		req.MemberEpoch, req.Topology = resp.MemberEpoch, nil
		if resp.ActiveTasks != nil {
			req.ActiveTasks = resp.ActiveTasks
		}
		return true
	}
	eventually(t, "a thread joins "+group, beat)
	var beating sync.WaitGroup
	t.Cleanup(beating.Wait)
	beating.Go(func() {
		for ticks := time.Tick(500 * time.Millisecond); t.Context().Err() == nil; <-ticks {
			beat() // If they fail, the page says that the member is silent.
		}
	})
}

func (s *stage) streamsNotReady(t *testing.T) (end func()) {
	const disorder = "The application's topics are not in order"
	s.runStreams(t, "sourceless", subtopology{SubtopologyID: "0", SourceTopics: []string{"clicks"}})
	s.runStreams(t, "uneven", subtopology{
		SubtopologyID: "0", SourceTopics: []string{"orders", "pair"},
		CopartitionGroups: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup{{SourceTopics: []int16{0, 1}}},
	})
	s.runStreams(t, "greedy",
		subtopology{SubtopologyID: "0", SourceTopics: []string{"orders"}, RepartitionSinkTopics: []string{"greedy-repartition"}},
		subtopology{SubtopologyID: "1", RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "greedy-repartition", ReplicationFactor: 9}}})
	s.says("uneven", "Not ready yet")
	s.says("greedy", "Not ready yet")
	s.says("sourceless", disorder, "these topics are missing: clicks.")
	s.page.photograph("sourceless")
	s.createTopic(t, "clicks", 1, 3)
	return func() {
		s.says("sourceless", "Up to date")
		for _, group := range []string{"uneven", "greedy"} {
			s.says(group, disorder, "the source topics are there", "an internal topic could not be created", "partition counts")
			s.omits("missing", "silent")
		}
	}
}
