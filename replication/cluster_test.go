package replication

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"sazava/controller/transition"
	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/internal/settings"
	"sazava/replication/partition"
	"sazava/storage"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A cluster is Managers with real logs, joined by function calls. The test is
// their controller, except that sound proposals are accepted for it.
type cluster struct {
	t         testing.TB
	settings  map[string]string
	nodes     []*node
	proposing sync.WaitGroup
	// remote is nil unless the nodes have an object store.
	remote *remote

	mu     sync.Mutex
	topics map[string]*metadata.Topic
	epochs int64
	image  *metadata.Image
}

type node struct {
	// onCatchUp stands in for asking etcd, if it is set.
	onCatchUp func() error
	cluster   *cluster
	id        int32
	dir       string
	moreDirs  []string
	disk      *testDisk
	settings  atomic.Pointer[settings.Server]
	broker    *metadata.Broker
	store     *storage.Store
	manager   atomic.Pointer[Manager]
	// cut drops every fetch to or from the node, and the reply to any that is out.
	cut atomic.Bool
	// frozen keeps new images from the node.
	frozen atomic.Bool
	// fetches counts the node's requests, and mentions the partitions in them and their replies.
	fetches, mentions atomic.Int64
	// logged counts the lines of the node's log.
	logged atomic.Int64
	tiering
}

// newCluster starts nodes 0 to size-1. Followers park for an hour, so a missed wake-up fails a test.
func newCluster(t testing.TB, size int32, overrides map[string]string) *cluster {
	return startCluster(t, size, overrides, nil)
}

func startCluster(t testing.TB, size int32, overrides map[string]string, remote *remote) *cluster {
	c := &cluster{t: t, topics: map[string]*metadata.Topic{}, settings: overrides, remote: remote}
	for id := range size {
		c.nodes = append(c.nodes, &node{cluster: c, id: id, dir: t.TempDir()})
	}
	t.Cleanup(func() {
		for _, n := range c.nodes {
			n.stop()
		}
		c.proposing.Wait()
	})
	for _, n := range c.nodes {
		n.start()
	}
	return c
}

func (n *node) start() {
	c := n.cluster
	given := map[string]string{
		"log.dirs": n.dir, "replica.fetch.wait.max.ms": "3600000", "replica.lag.time.max.ms": "7200000",
		"replica.socket.timeout.ms": "3600000", "replica.fetch.backoff.ms": "20",
	}
	maps.Copy(given, c.settings)
	current, _, err := settings.FromMap(given)
	must(c.t, err)
	n.settings.Store(current)
	n.disk = new(testDisk)
	n.store, err = storage.Open(storage.Options{Dirs: append([]string{n.dir}, n.moreDirs...), NodeID: n.id, Settings: func() *settings.Storage { return &n.settings.Load().Storage }, OpenFiles: 1024, FS: n.disk})
	must(c.t, err)
	must(c.t, n.store.Bind("cluster", "store"))

	c.mu.Lock()
	defer c.mu.Unlock()
	c.epochs++
	n.broker = &metadata.Broker{
		ID: n.id, Epoch: c.epochs, State: metadata.Ready, Rack: string('a' + n.id), Endpoints: []metadata.Endpoint{{Listener: "CLIENT"}},
		Level: metadata.NewestLevel,
	}
	logger := zerolog.New(io.Discard).Hook(zerolog.HookFunc(func(*zerolog.Event, zerolog.Level, string) { n.logged.Add(1) }))
	n.manager.Store(New(Options{NodeID: n.id, Settings: func() *settings.Replication { return &n.settings.Load().Replication }, Peers: n, Propose: c.propose, CatchUp: n.catchUp, Tier: n.openTier(), Logger: logger}, n.store))
	c.publish()
}

func (n *node) catchUp(context.Context) error {
	if n.onCatchUp == nil {
		return nil
	}
	return n.onCatchUp()
}

func (n *node) stop() {
	c := n.cluster
	c.mu.Lock()
	m := n.manager.Swap(nil)
	c.publish()
	c.mu.Unlock()
	if m != nil {
		n.disk.resume()
		n.endTier()
		m.Close()
		n.tierWork.Wait()
		if err := n.store.Close(); err != nil && !n.disk.broken.Load() {
			c.t.Error(err)
		}
	}
}

func (c *cluster) publish() {
	image := metadatatest.With(new(metadata.Image), func(draft *metadata.Draft) {
		for _, n := range c.nodes {
			if n.manager.Load() != nil {
				draft.SetBroker(n.id, n.broker)
			}
		}
		for name, topic := range c.topics {
			draft.SetTopic(name, topic)
		}
		c.remote.addTo(draft)
	})
	c.image = image
	for _, n := range c.nodes {
		if m := n.manager.Load(); m != nil && !n.frozen.Load() {
			m.Apply(image, n.broker.Epoch)
			n.awaitDisk(m)
		}
	}
}

// awaitDisk waits for all that an image left to the background, unless the disk is stalled.
func (n *node) awaitDisk(m *Manager) {
	for deadline := time.Now().Add(patience); !n.disk.stalls(); time.Sleep(100 * time.Microsecond) {
		if len(m.replicas.PendingTopics()) == 0 && !slices.ContainsFunc(slices.Collect(m.replicas.All), (*partition.Partition).Elected) {
			return
		}
		if time.Now().After(deadline) {
			n.cluster.t.Error("the logs never came to match an image")
			return
		}
	}
}

// stalls reports whether operations are being held up, and one has been.
func (d *testDisk) stalls() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.held != nil && d.stuck.Load() > 0
}

// create makes a topic, in place of any of that name, that the first replica leads.
func (c *cluster) create(name string, partitions int, configs map[string]string, replicas ...int32) metadata.TopicID {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.epochs++
	topic := &metadata.Topic{Name: name, ID: metadata.TopicID{byte(c.epochs)}, Configs: configs}
	for range partitions {
		topic.Partitions = append(topic.Partitions, &metadata.Partition{Replicas: replicas, ISR: replicas, Leader: replicas[0]})
	}
	c.topics[name] = topic
	c.publish()
	return topic.ID
}

func (c *cluster) delete(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.topics, name)
	c.publish()
}

func (c *cluster) configure(name string, configs map[string]string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	topic := *c.topics[name]
	topic.Configs, c.topics[name] = configs, &topic
	c.publish()
}

func (c *cluster) edit(name string, index int32, change func(*metadata.Partition)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store(name, index, change)
	c.publish()
}

func (c *cluster) store(name string, index int32, change func(*metadata.Partition)) {
	topic := *c.topics[name]
	state := *topic.Partitions[index]
	change(&state)
	state.PartitionEpoch++
	topic.Partitions = slices.Clone(topic.Partitions)
	topic.Partitions[index], c.topics[name] = &state, &topic
}

// elect makes the first of isr the leader of partition 0.
func (c *cluster) elect(name string, isr ...int32) {
	c.edit(name, 0, func(p *metadata.Partition) { p.Leader, p.ISR, p.LeaderEpoch = isr[0], isr, p.LeaderEpoch+1 })
}

func (c *cluster) state(name string) *metadata.Partition {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.topics[name].Partitions[0]
}

func (c *cluster) propose(p metadata.Proposal, done func(metadata.Outcome)) {
	c.proposing.Go(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		topic := c.topics[p.Topic]
		if topic == nil || topic.ID != p.TopicID {
			done(metadata.Outcome{})
			return
		}
		accepted := topic.Partitions[p.Partition].PartitionEpoch == p.PartitionEpoch
		if state := topic.Partitions[p.Partition]; p.Kind == metadata.ProposeYield || p.Kind == metadata.ProposeResign {
			accepted = accepted && slices.ContainsFunc(state.ISR, func(id int32) bool { return id != p.Broker })
		}
		if accepted {
			c.store(p.Topic, p.Partition, func(state *metadata.Partition) { c.grant(p, state) })
		}
		done(metadata.Outcome{Accepted: accepted, State: c.topics[p.Topic].Partitions[p.Partition]})
		c.publish()
	})
}

func (c *cluster) grant(p metadata.Proposal, state *metadata.Partition) {
	switch p.Kind {
	case metadata.ProposeISR:
		state.ISR = nil
		for _, member := range p.ISR {
			state.ISR = append(state.ISR, member.Broker)
		}
	case metadata.ProposeFull, metadata.ProposeRoom:
		step, _ := transition.Next(state, transition.Env{Image: c.image, MinISR: 1}, transition.Proposed(p)) // A refusal changes nothing.
		*state = *step.After
		state.PartitionEpoch = p.PartitionEpoch
	case metadata.ProposeReport:
		state.Reports = append(slices.Clone(state.Reports), metadata.LogReport{
			Broker: p.Broker, BrokerEpoch: p.BrokerEpoch,
			LastEpoch: p.LastEpoch, EpochStart: p.EpochStart, PriorEpoch: p.PriorEpoch, EndOffset: p.EndOffset,
		})
	default:
		if p.Kind == metadata.ProposeOffline {
			state.Offline = append(slices.Clone(state.Offline), p.Broker)
		}
		state.ISR = slices.DeleteFunc(slices.Clone(state.ISR), func(id int32) bool { return id == p.Broker })
		if state.LeaderEpoch++; state.Leader == p.Broker {
			state.Leader = append(state.ISR, metadata.NoLeader)[0]
		}
	}
}
