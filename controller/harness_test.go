package controller

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/goleak"

	"sazava/controller/registration"
	"sazava/internal/etcdnode/etcdtest"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
	"sazava/internal/wake"
	"sazava/protocol/peer"
)

const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A cluster is several controllers on one real etcd.
type cluster struct {
	t        *testing.T
	ctx      context.Context
	etcd     *clientv3.Client
	settings []string

	mu    sync.Mutex
	nodes map[int32]*node
}

// newCluster starts brokers 1 to n. Sessions are long, so that only what a test does ends one.
func newCluster(t *testing.T, n int32, settings ...string) *cluster {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	c := &cluster{
		t: t, ctx: ctx, etcd: etcdtest.Start(t), nodes: map[int32]*node{},
		settings: append([]string{"broker.session.timeout.ms=600000"}, settings...),
	}
	for id := range n {
		c.start(id+1, disk{id: fmt.Sprint("disk-", id+1)})
	}
	return c
}

// A disk is what a log directory tells of the broker's last run.
type disk struct {
	id    string
	clean bool
	epoch int64
}

type node struct {
	*Controller
	id    int32
	disk  string
	link  *link
	epoch atomic.Int64
	// recorded is the bookmark that its log directory has noted.
	recorded atomic.Int64
	// hangUp closes the connections that others hold to this node.
	hangUp  chan struct{}
	dialled atomic.Int32
	// applying is held to stall Apply.
	applying sync.Mutex
}

func (n *node) record(_ context.Context, revision int64) error {
	n.recorded.Store(revision)
	return nil
}

func (c *cluster) open(id int32) (*node, error) {
	values := map[string]string{"node.id": fmt.Sprint(id)}
	for _, setting := range c.settings {
		key, value, _ := strings.Cut(setting, "=")
		values[key] = value
	}
	s, _, err := settings.FromMap(values)
	must(c.t, err)
	n := &node{id: id, link: &link{etcd: c.etcd}, hangUp: make(chan struct{})}
	n.Controller, err = Open(c.ctx, Options{RecordRevision: n.record, Client: n.link.client(), Settings: s, OrdersProgress: func(uint64) bool { return true }, Peers: c, Logger: zerolog.Nop()})
	if err == nil {
		c.t.Cleanup(func() { n.Close() })
	}
	return n, err
}

func (c *cluster) join(n *node, d disk) error {
	n.disk = d.id
	err := n.Join(c.ctx, registration.Broker{
		Endpoints:   []metadata.Endpoint{{Listener: "PLAINTEXT", Host: d.id, Port: 9092}},
		DirectoryID: d.id, CleanStop: d.clean, HighestBrokerEpoch: d.epoch,
		Apply: func(_ *metadata.Image, epoch int64) {
			n.applying.Lock()
			defer n.applying.Unlock()
			n.epoch.Store(epoch)
		},
	})
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.nodes[n.id] = n
	}
	return err
}

func (c *cluster) start(id int32, d disk) *node {
	c.t.Helper()
	n, err := c.open(id)
	must(c.t, err)
	must(c.t, c.join(n, d))
	return n
}

func (c *cluster) node(id int32) *node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[id]
}

// stop is SIGTERM.
func (c *cluster) stop(id int32) disk {
	n := c.node(id)
	_ = n.Handover(c.ctx) // on a busy machine it may run out of time
	epoch := n.Latest().Broker(id).Epoch
	c.unlist(id)
	n.Close()
	return disk{n.disk, true, epoch}
}

// kill ends processes without a word to etcd, once all the others watch them.
func (c *cluster) kill(ids ...int32) []disk {
	c.t.Helper()
	var disks []disk
	for _, id := range ids {
		n := c.node(id)
		c.eventually("peers connect", func() bool { return int(n.dialled.Load()) >= len(c.nodes)-1 })
	}
	for _, id := range ids {
		c.node(id).link.dead.Store(true)
	}
	for _, id := range ids {
		n := c.unlist(id)
		n.Close()
		close(n.hangUp)
		disks = append(disks, disk{n.disk, false, n.epoch.Load()})
	}
	return disks
}

func (c *cluster) unlist(id int32) *node {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.nodes[id]
	delete(c.nodes, id)
	return n
}

func (c *cluster) Dial(_ context.Context, id int32) (peer.Conn, error) {
	n := c.node(id)
	if n == nil {
		return nil, errors.New("connection refused")
	}
	n.dialled.Add(1)
	return idleConn{hangUp: n.hangUp}, nil
}

type idleConn struct {
	peer.Conn
	hangUp chan struct{}
}

func (idleConn) Close() error { return nil }

func (c idleConn) AwaitClose(ctx context.Context) error {
	select {
	case <-c.hangUp:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *cluster) eventually(what string, done func() bool) {
	c.t.Helper()
	for !done() {
		if wake.Sleep(c.ctx, 2*time.Millisecond) != nil {
			c.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// create makes a topic with the given replicas, and waits until all brokers show it.
func (c *cluster) create(name string, configs map[string]string, assignment ...[]int32) {
	c.t.Helper()
	spec := metadata.NewTopic{Name: name, Partitions: -1, ReplicationFactor: -1, Assignment: assignment, Configs: configs}
	must(c.t, c.node(assignment[0][0]).CreateTopics(c.ctx, []metadata.NewTopic{spec}, false)[0].Err)
	for _, n := range c.nodes {
		c.eventually("the topic shows", func() bool { return n.Image().Topic(name) != nil })
	}
}

// await waits until a node shows partition 0 of a topic as want.
func (c *cluster) await(n *node, topic, want string) {
	c.t.Helper()
	for {
		got := describe(n.Image().Partition(topic, 0))
		if got == want {
			return
		}
		if wake.Sleep(c.ctx, 2*time.Millisecond) != nil {
			c.t.Fatalf("%s-0 is %q, want %q", topic, got, want)
		}
	}
}

func describe(p *metadata.Partition) string {
	if p == nil {
		return "absent"
	}
	text := fmt.Sprintf("leader=%d isr=%v", p.Leader, p.ISR)
	if len(p.ELR) > 0 {
		text += fmt.Sprintf(" elr=%v", p.ELR)
	}
	return text
}

// proposal is one from a node about its view of a partition. isr may be empty.
func (n *node) proposal(kind metadata.ProposalKind, topic string, index int32, isr ...int32) metadata.Proposal {
	image := n.Latest()
	state := image.Partition(topic, index)
	p := metadata.Proposal{
		Kind: kind, Topic: topic, TopicID: image.Topic(topic).ID, Partition: index, Broker: n.id, BrokerEpoch: n.epoch.Load(),
		LeaderEpoch: state.LeaderEpoch, PartitionEpoch: state.PartitionEpoch, MinISR: 99,
	}
	for _, id := range isr {
		p.ISR = append(p.ISR, metadata.Member{Broker: id, BrokerEpoch: image.Broker(id).Epoch})
	}
	return p
}

func (c *cluster) propose(p metadata.Proposal) metadata.Outcome {
	c.t.Helper()
	outcomes := make(chan metadata.Outcome, 1)
	c.node(p.Broker).Propose(p, func(o metadata.Outcome) { outcomes <- o })
	select {
	case outcome := <-outcomes:
		return outcome
	case <-c.ctx.Done():
		c.t.Fatal("the proposal got no outcome")
		return metadata.Outcome{}
	}
}

// sync makes every node's Latest current.
func (c *cluster) sync() {
	c.t.Helper()
	for _, n := range c.nodes {
		must(c.t, n.store.Sync(c.ctx))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, want *kerr.Error) {
	t.Helper()
	if kafkaerr.Code(err) != want.Code {
		t.Errorf("got %v, want %s", err, want.Message)
	}
}

func wantMention(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error that says %q", err, want)
	}
}

// expire ends a broker's lease behind its back.
func (c *cluster) expire(id int32) {
	c.t.Helper()
	_, err := c.etcd.Revoke(c.ctx, clientv3.LeaseID(c.node(id).Latest().Broker(id).Lease))
	must(c.t, err)
}

func (c *cluster) keys(prefix string) []string {
	c.t.Helper()
	response, err := c.etcd.Get(c.ctx, "/sazava"+prefix, clientv3.WithPrefix())
	must(c.t, err)
	var keys []string
	for _, kv := range response.Kvs {
		keys = append(keys, string(kv.Key))
	}
	return keys
}

func (c *cluster) failure(n *node) error {
	select {
	case err := <-n.Failed():
		return err
	case <-c.ctx.Done():
		return nil
	}
}
