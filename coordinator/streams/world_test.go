package streams

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
	"sazava/coordinator/streams/task"
	"sazava/coordinator/streams/topology"
	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/internal/settings"
)

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

// A world is one shard with its log, and the cluster around it. The group is "app".
type world struct {
	t      failer
	config *settings.Server
	image  *metadata.Image
	now    time.Time
	budget *shard.Budget
	m      *group.Machine
	log    []shard.Record
	// refusal, unless nil, is what the log answers every write with.
	refusal error
}

// newWorld has the topic "words" with two partitions, and assigns with no delay. Overrides are key=value.
func newWorld(t failer, overrides ...string) *world {
	given := map[string]string{"group.streams.initial.rebalance.delay.ms": "0", "group.streams.assignment.interval.ms": "0"}
	for _, override := range overrides {
		key, value, _ := strings.Cut(override, "=")
		given[key] = value
	}
	config, _, err := settings.FromMap(given)
	if err != nil {
		t.Fatalf("%v", err)
	}
	w := &world{t: t, config: config, image: metadatatest.Cluster(1), now: time.Unix(1_000_000, 0), budget: shard.NewBudget(0)}
	w.createTopic("words", 2)
	w.reload()
	return w
}

func (w *world) createTopic(name string, partitions int32) {
	w.image = metadatatest.WithTopic(w.image, name, nil, slices.Repeat([][]int32{{1}}, int(partitions))...)
}

func (w *world) reload() {
	if w.m != nil {
		w.m.Unloaded()
	}
	w.m = group.New(group.Options{
		Kinds: []group.Kind{Kind{}}, Budget: w.budget, UniqueID: func() string { return "id" },
		Settings: func() *settings.Coordinator { return &w.config.Coordinator }, Image: func() *metadata.Image { return w.image },
	})
	w.replay(w.log)
	w.m.Loaded(w.now)
}

// compact keeps the last record of each key, and drops it too if it is a tombstone and they are to go.
func (w *world) compact(tombstones bool) {
	last := map[string]int{}
	for i, r := range w.log {
		last[string(r.Key)] = i
	}
	var kept []shard.Record
	for i, r := range w.log {
		if last[string(r.Key)] == i && (r.Value != nil || !tombstones) {
			kept = append(kept, r)
		}
	}
	w.log = kept
}

func (w *world) replay(records []shard.Record) {
	for _, r := range records {
		if err := w.m.Replay(r, shard.Position{ProducerID: shard.NoProducer}); err != nil {
			w.t.Fatalf("%v", err)
		}
	}
}

func (w *world) apply(decision shard.Decision) (err error) {
	if len(decision.Records) > 0 {
		err = w.refusal
	}
	if err == nil {
		w.log = append(w.log, decision.Records...)
		w.replay(decision.Records)
	}
	for _, call := range decision.OnCommit {
		call(err)
	}
	return err
}

func (w *world) decide(operation func(*group.Machine) error) error {
	decision, err := w.m.Decide(w.now, operation)
	return errors.Join(w.apply(decision), err)
}

func (w *world) advance(by time.Duration) {
	end := w.now.Add(by)
	for due := w.m.NextDeadline(); !due.IsZero() && !due.After(end); due = w.m.NextDeadline() {
		w.now = due
		_ = w.apply(w.m.Tick(due))
	}
	w.now = end
}

// send does what the coordinator does with a heartbeat.
func (w *world) send(req *request) (resp *response, err error) {
	h, err := ReadHeartbeat(group.Client{ID: "client", Host: "/host"}, req, func(string) error { return nil })
	if err != nil {
		return nil, err
	}
	serve := func(m *group.Machine) (err error) {
		resp, err = h.Serve(m)
		return err
	}
	err = w.decide(serve)
	if unready, ok := errors.AsType[*UnreadyError](err); ok {
		for _, topic := range unready.Topology.Resolve(topology.PartitionsIn(w.image)).Missing {
			w.createTopic(topic.Topic, topic.NumPartitions)
		}
		h.Confirm(nil)
		err = w.decide(serve)
	}
	return resp, err
}

func (w *world) describe() (described kmsg.StreamsGroupDescribeResponseGroup) {
	w.t.Helper()
	w.want(nil, w.decide(func(m *group.Machine) (err error) {
		described, err = Describe(m, "app")
		return err
	}))
	return described
}

func (w *world) want(want *kerr.Error, got error) {
	w.t.Helper()
	if want == nil && got != nil || want != nil && !errors.Is(got, want) {
		w.t.Fatalf("got %v, want %v", got, want)
	}
}

func (w *world) equal(got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Fatalf("got %v, want %v", got, want)
	}
}

func (w *world) commit(memberID string, epoch int32, topic string, partition int32) error {
	o := group.NoOffset(metadata.TopicPartition{Topic: topic, Partition: partition}, w.image.Topic(topic).ID).At(7, 0, nil)
	commit := &group.Commit{Group: "app", Identity: group.Identity{MemberID: memberID, Epoch: epoch}, KnowsMemberEpochs: true, Offsets: []group.Offset{o}}
	return w.decide(func(m *group.Machine) error { return m.Commit(commit, nil) })
}

func (w *world) offsets() int {
	fetch := &group.Fetch{Group: "app", All: true}
	w.want(nil, w.decide(func(m *group.Machine) error { return m.Fetch(fetch) }))
	return len(fetch.Offsets)
}

// wordCount rekeys "words", and counts them in a store.
func wordCount() *kmsg.StreamsGroupHeartbeatRequestTopology {
	return &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []topology.Subtopology{
		{SubtopologyID: "0", SourceTopics: []string{"words"}, RepartitionSinkTopics: []string{"rekeyed"}},
		{SubtopologyID: "1", RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "rekeyed"}}, StateChangelogTopics: []kmsg.TopicInfo{{Topic: "store"}}},
	}}
}

// A thread is an honest member that behaves as Kafka Streams does.
type thread struct {
	w           *world
	id, process string
	instance    *string
	epoch       int32
	// running is what it works on. It takes up what it was granted only when it next acts.
	running, granted task.Assignment
	// reported is nil if its next heartbeat must list its tasks.
	reported       task.Assignment
	endpointsEpoch int32
	endpoints      []endpointEntry
	statuses       []int8
}

func (w *world) thread(id, process string) *thread { return &thread{w: w, id: id, process: process} }

func (c *thread) request() *request {
	req := &request{
		Version: 1, Group: "app", MemberID: c.id, MemberEpoch: c.epoch, InstanceID: c.instance,
		RebalanceTimeoutMillis: unchangedTimeout, EndpointInformationEpoch: c.endpointsEpoch,
	}
	if c.epoch == joinEpoch {
		req.Topology, req.RebalanceTimeoutMillis, req.ProcessID = wordCount(), 30_000, &c.process
		req.UserEndpoint = &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: c.process, Port: 80}
	}
	if c.reported == nil || !maps.Equal(c.reported, c.running) {
		req.ActiveTasks, req.StandbyTasks, req.WarmupTasks = c.running.List(task.Active), c.running.List(task.Standby), c.running.List(task.Warmup)
	}
	return req
}

// exchange sends a heartbeat without taking up what was granted.
func (c *thread) exchange(replyLost bool) error {
	resp, err := c.w.send(c.request())
	c.reported = nil
	switch {
	case replyLost:
	case errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.FencedMemberEpoch):
		c.epoch, c.running, c.granted = joinEpoch, nil, nil
	case err == nil:
		c.epoch, c.endpointsEpoch, c.reported, c.statuses = resp.MemberEpoch, resp.EndpointInformationEpoch, task.Assignment{}, nil
		maps.Copy(c.reported, c.running)
		if resp.ActiveTasks != nil {
			c.granted = task.FromLists(resp.ActiveTasks, resp.StandbyTasks, resp.WarmupTasks)
		}
		if resp.PartitionsByUserEndpoint != nil {
			c.endpoints = resp.PartitionsByUserEndpoint
		}
		for _, s := range resp.Status {
			c.statuses = append(c.statuses, s.StatusCode)
		}
	}
	return err
}

// beat returns what the thread has been granted, such as "1_0 (1_1)" for an active task and a standby.
func (c *thread) beat() string {
	c.w.t.Helper()
	c.running = c.granted
	c.w.want(nil, c.exchange(false))
	var names []string
	for _, id := range c.granted.Sorted() {
		format := map[task.Role]string{task.Active: "%s_%d", task.Standby: "(%s_%d)"}[c.granted[id]]
		names = append(names, fmt.Sprintf(format, id.Subtopology, id.Partition))
	}
	return strings.Join(names, " ")
}

func (c *thread) leave(epoch int32, shutdown bool) error {
	_, err := c.w.send(&request{Group: "app", MemberID: c.id, MemberEpoch: epoch, InstanceID: c.instance, ShutdownApplication: shutdown})
	c.epoch, c.running, c.granted, c.reported = joinEpoch, nil, nil, nil
	return err
}

func settle(threads ...*thread) {
	for range 5 {
		for _, c := range threads {
			c.beat()
		}
	}
}
