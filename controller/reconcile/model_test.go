package reconcile

import (
	"reflect"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"sazava/controller/transition"
	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
	"sazava/internal/settings"
)

var brokerIDs = []int32{1, 2, 3, 4}

type record struct{ epoch, value int32 }

// A model is one partition with its replicas' logs, under a controller that acts on old images.
type model struct {
	t        *rapid.T
	settings *settings.Server
	image    *metadata.Image
	// seen is the image that the controller last read, and settled the last that needed no writes.
	seen, settled *metadata.Image

	logs      map[int32][]record
	loss      map[int32]metadata.Loss // of brokers that have not been ready since
	committed []record
	values    int32
}

func TestNoCleanElectionLosesACommittedRecord(t *testing.T) {
	s := defaults(t)
	rapid.Check(t, func(t *rapid.T) {
		m := &model{t: t, settings: s, logs: map[int32][]record{}, loss: map[int32]metadata.Loss{}}
		m.image = metadatatest.WithTopic(metadatatest.Cluster(brokerIDs...), "t", map[string]string{"min.insync.replicas": "2"}, []int32{1, 2, 3})
		m.seen = m.image
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 1<<16), 80, 160).Draw(t, "steps") {
			m.step(n%23, brokerIDs[n/23%len(brokerIDs)])
			m.check()
		}
		m.heal()
	})
}

func (m *model) state() *metadata.Partition { return m.image.Partition("t", 0) }

func (m *model) step(action int, id int32) {
	switch action {
	case 0, 1, 2:
		m.produce()
	case 3, 4, 5:
		m.fetch(id)
	case 6, 7:
		m.seen = m.image
	case 8, 9, 10:
		m.govern()
	case 11, 12:
		m.start(id)
	case 13:
		m.stop(id, metadata.LostNothing)
	case 14:
		m.stop(id, metadata.LostTail)
	case 15:
		m.stop(id, metadata.LostAll)
	case 16:
		if b := m.image.Broker(id); b.IsReady() {
			m.setBroker(metadata.Broker{ID: id, Epoch: b.Epoch, State: metadata.Stopping})
		}
	case 17:
		m.proposeISR(slices.DeleteFunc(slices.Clone(m.state().ISR), func(member int32) bool { return member == id }))
	case 18:
		m.report(id)
	case 19:
		m.image = metadatatest.WithTopicConfigs(m.image, "t", map[string]string{"min.insync.replicas": strconv.Itoa(int(id))})
	case 20:
		m.apply(transition.Reassign{Target: []int32{id, id%4 + 1, (id+1)%4 + 1}[:2+m.values%2]})
	case 21:
		m.apply([]transition.Change{transition.CancelReassignment{}, transition.ElectPreferred{}}[id%2])
	case 22:
		m.propose(id, metadata.Proposal{Kind: []metadata.ProposalKind{metadata.ProposeResign, metadata.ProposeResync, metadata.ProposeOffline}[m.values%3]})
	}
}

func (m *model) serves(id int32) bool {
	b := m.image.Broker(id)
	return b != nil && b.State != metadata.Joining
}

func (m *model) produce() {
	if p := m.state(); m.serves(p.Leader) {
		m.values++
		m.logs[p.Leader] = append(slices.Clip(m.logs[p.Leader]), record{p.LeaderEpoch, m.values})
		m.commit()
	}
}

func (m *model) fetch(id int32) {
	if p := m.state(); m.serves(p.Leader) && m.serves(id) && slices.Contains(p.Replicas, id) {
		m.logs[id] = m.logs[p.Leader]
		m.proposeISR(append(slices.Clone(p.ISR), id))
		m.commit()
	}
}

// commit is the leader's side of the bargain: the watermark stands still while the ELR is not empty.
func (m *model) commit() {
	p := m.state()
	if len(p.ELR) > 0 || len(p.ISR) < min(int(m.env().MinISR), len(p.Replicas)) {
		return
	}
	log := m.logs[p.Leader]
	for _, id := range p.ISR {
		log = log[:shared(log, m.logs[id])]
	}
	if len(log) > len(m.committed) {
		m.committed = log
	}
}

func (m *model) stop(id int32, loss metadata.Loss) {
	m.image = metadatatest.WithoutBroker(m.image, id)
	switch loss {
	case metadata.LostTail:
		m.logs[id] = m.logs[id][:len(m.logs[id])/2]
	case metadata.LostAll:
		m.logs[id] = nil
	}
	if loss != metadata.LostNothing && m.loss[id] != metadata.LostAll {
		m.loss[id] = loss
	}
}

func (m *model) start(id int32) {
	if m.image.Broker(id) != nil {
		return
	}
	b := metadata.Broker{ID: id, Epoch: m.image.Revision + 1, State: metadata.Ready}
	if m.loss[id] == metadata.LostNothing && slices.Contains(m.state().Offline, id) {
		m.loss[id] = metadata.LostTail
	}
	if m.loss[id] != metadata.LostNothing && transition.Mentions(m.state(), id) {
		b.State, b.Loss = metadata.Joining, m.loss[id]
	}
	m.setBroker(b)
}

func (m *model) setBroker(b metadata.Broker) {
	if b.State == metadata.Ready {
		delete(m.loss, b.ID)
	}
	m.image = metadatatest.WithBroker(m.image, b)
}

func (m *model) report(id int32) {
	start := slices.IndexFunc(m.logs[id], func(r record) bool { return r.epoch == m.lastEpoch(id) })
	prior := int32(-1)
	if start > 0 {
		prior = m.logs[id][start-1].epoch
	}
	m.propose(id, metadata.Proposal{
		Kind: metadata.ProposeReport, LastEpoch: m.lastEpoch(id), EpochStart: int64(start), PriorEpoch: prior, EndOffset: int64(len(m.logs[id])),
	})
}

func (m *model) proposeISR(isr []int32) {
	p := metadata.Proposal{Kind: metadata.ProposeISR, MinISR: m.env().MinISR}
	for _, id := range isr {
		member := metadata.Member{Broker: id}
		if b := m.image.Broker(id); b != nil {
			member.BrokerEpoch = b.Epoch
		}
		p.ISR = append(p.ISR, member)
	}
	m.propose(m.state().Leader, p)
}

func (m *model) propose(id int32, p metadata.Proposal) {
	if m.serves(id) {
		p.Broker, p.BrokerEpoch = id, m.image.Broker(id).Epoch
		p.LeaderEpoch, p.PartitionEpoch = m.state().LeaderEpoch, m.state().PartitionEpoch
		m.apply(transition.Proposed(p))
	}
}

func (m *model) env() transition.Env { return envOf(m.image) }

func envOf(image *metadata.Image) transition.Env {
	return transition.Env{Image: image, MinISR: int32(image.Topic("t").Configs["min.insync.replicas"][0] - '0')}
}

func (m *model) apply(change transition.Change) {
	if step, _ := transition.Next(m.state(), m.env(), change); step.Changed() {
		m.store(step)
	}
}

// govern commits those parts of the plan for an old image whose guards still hold.
func (m *model) govern() {
	plan := Make(Input{Image: m.seen, Settled: m.settled, Settings: m.settings})
	if full := Make(Input{Image: m.seen, Settings: m.settings}); !reflect.DeepEqual(plan, full) {
		m.t.Fatalf("the plan for what changed is %+v, but for everything %+v", plan, full)
	}
	if len(plan.Writes) == 0 {
		m.settled = m.seen
	}
	changed := func(b *metadata.Broker) bool { return m.image.Broker(b.ID) != b }
	for _, w := range plan.Writes {
		if again, _ := transition.Next(w.After, envOf(m.seen), transition.Repair{}); again.Changed() {
			m.t.Fatalf("repairing %+v gave %+v, and then %+v", w.Before, w.After, again.After)
		}
		if w.Before == m.state() && w.Topic.Revision == m.image.Topic("t").Revision && !slices.ContainsFunc(w.Relies, changed) {
			m.store(w.Step)
		}
	}
	for _, b := range plan.Admit {
		if !changed(b) {
			m.setBroker(metadata.Broker{ID: b.ID, Epoch: b.Epoch, State: metadata.Ready})
		}
	}
}

func (m *model) store(step transition.Step) {
	before, after := step.Before, step.After
	if after.PartitionEpoch != before.PartitionEpoch+1 || after.LeaderEpoch < before.LeaderEpoch ||
		after.Leader != before.Leader && after.LeaderEpoch == before.LeaderEpoch {
		m.t.Fatalf("epochs do not rise from %+v to %+v", before, after)
	}
	if after.Leader != before.Leader && after.Leader != metadata.NoLeader && after.Election != metadata.CleanElection {
		if after.Election != metadata.BestLogElection || len(before.ISR)+len(before.ELR) > 0 {
			m.t.Fatalf("%+v became %+v", before, after)
		}
		kept := shared(m.committed, m.logs[after.Leader])
		for _, id := range before.LastKnown {
			if shared(m.committed, m.logs[id]) > kept && m.lastEpoch(id) >= m.lastEpoch(after.Leader) {
				m.t.Fatalf("broker %d leads, but %d kept more: %v", after.Leader, id, m.logs)
			}
		}
		m.committed = m.committed[:kept]
	}
	m.image = metadatatest.With(m.image, func(d *metadata.Draft) { d.SetPartition("t", 0, after) })
}

func (m *model) lastEpoch(id int32) int32 {
	if len(m.logs[id]) == 0 {
		return -1
	}
	return m.logs[id][len(m.logs[id])-1].epoch
}

func (m *model) check() {
	p := m.state()
	if p.Leader != metadata.NoLeader && !slices.Contains(p.ISR, p.Leader) {
		m.t.Fatalf("the leader is not in sync: %+v", p)
	}
	for _, id := range slices.Concat(p.ISR, p.ELR) {
		if !slices.Contains(p.Replicas, id) || slices.Contains(p.Offline, id) {
			m.t.Fatalf("broker %d is eligible without a replica: %+v", id, p)
		}
		if m.loss[id] == metadata.LostNothing && shared(m.committed, m.logs[id]) < len(m.committed) {
			m.t.Fatalf("broker %d is eligible in %+v, but has %v of %v", id, p, m.logs[id], m.committed)
		}
	}
}

// heal restarts every broker cleanly, and demands that all replicas end up in sync.
func (m *model) heal() {
	for _, id := range brokerIDs {
		m.stop(id, metadata.LostNothing)
		m.start(id)
	}
	for range 6 {
		m.seen = m.image
		m.govern()
		for _, id := range brokerIDs {
			m.report(id)
			m.fetch(id)
		}
		m.check()
	}
	if p := m.state(); !m.serves(p.Leader) || len(p.ISR) != len(p.Replicas) || p.IsReassigning() {
		m.t.Fatalf("the partition did not recover: %+v", p)
	}
}

// shared returns the length of the logs' common start.
func shared(a, b []record) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
