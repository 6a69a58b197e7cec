package simulation

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/group/assignor"
)

// sharedGroup is the group whose members share partitions.
const sharedGroup = "shared"

// A member is a consumer in sharedGroup. It comes and goes, and commits offsets for what it owns.
type member struct {
	*client
	name    string
	classic bool
	// switches lets it come back with the other protocol.
	switches bool

	id    string
	epoch int32
	// owned is what it believes that it may read.
	owned assignor.Set
	// granted is the last assignment of the consumer protocol. The rest of owned is being given up.
	granted assignor.Set
	// steady is set while its last heartbeat asked nothing of it.
	steady bool

	// coordinator is kept until a call fails. It was found in coordinatorEpoch.
	coordinator, coordinatorEpoch int32
	// calls counts its calls about membership.
	calls int
}

// startMembers starts a group of one protocol, or one that migrates between the two.
func (w *world) startMembers() {
	kind := w.rand.IntN(3)
	for i := range 2 + w.rand.IntN(2) {
		m := w.newMember(kind == 0 || kind == 2 && i > 0)
		m.switches = kind == 2
		m.rest(m.start)
	}
}

func (w *world) newMember(classic bool) *member {
	m := &member{client: &client{w: w}, name: fmt.Sprint("m", len(w.work.members)), classic: classic, coordinator: -1}
	w.work.members = append(w.work.members, m)
	return m
}

// start is a new process, of which the group knows nothing.
func (m *member) start() {
	m.id = ""
	if m.switches {
		m.classic = m.w.chance(0.6)
	}
	if m.classic {
		m.join()
		return
	}
	m.id = m.name + "-" + m.w.uniqueID()
	m.giveUp()
	m.beat()
}

func (m *member) giveUp() { m.epoch, m.owned, m.granted, m.steady = 0, nil, nil, false }

// proceed has the member take its next step after a heartbeat's interval, unless it quits or crashes meanwhile.
func (m *member) proceed(next func()) {
	w := m.w
	if len(m.owned) > 0 && w.chance(0.4) {
		m.commit()
	}
	if !w.faults.active || !w.chance(0.12) {
		m.wait(w.upTo(2*heartbeatInterval), next)
		return
	}
	m.giveUp()
	if w.chance(0.6) {
		m.leave()
	}
	m.rest(m.start)
}

// consult calls the coordinator about membership. The call is dropped once the member has
// made another: neither protocol can tell a late request from a new one, as in Kafka.
func consult[T any](m *member, kind string, timeout time.Duration, serve func(*process, func(T, error)), done func(T, error)) {
	if state := m.w.state(offsetsPart); m.coordinator < 0 {
		m.coordinator, m.coordinatorEpoch = state.Leader, state.LeaderEpoch
	}
	m.calls++
	number := m.calls
	call(m.w, request{kind: kind, to: m.coordinator, timeout: timeout}, func(p *process, reply func(T, error)) {
		if number == m.calls && p.groups.epoch >= m.coordinatorEpoch {
			serve(p, reply)
		}
	}, func(answer T, err error) {
		if err != nil {
			m.coordinator = -1
		}
		done(answer, err)
	})
}

func (m *member) leave() {
	leaving := []kmsg.LeaveGroupRequestMember{{MemberID: m.id}}
	last := &kmsg.ConsumerGroupHeartbeatRequest{Version: 1, Group: sharedGroup, MemberID: m.id, MemberEpoch: -1}
	classic := m.classic
	call(m.w, m.w.ask("leave", offsetsPart), func(p *process, reply func(struct{}, error)) {
		p.decideGroup(func(g *group.Machine) (err error) {
			if classic {
				_, err = g.Leave(sharedGroup, leaving)
			} else {
				_, err = g.ConsumerHeartbeat(group.Client{}, last)
			}
			return err
		}, func(err error) { reply(struct{}{}, err) })
	}, func(struct{}, error) {})
}

// commit signs its offsets with the member's id. Half are held up for longer than a rebalance takes.
func (m *member) commit() {
	commit := group.Commit{Group: sharedGroup, Identity: group.Identity{MemberID: m.id, Epoch: m.epoch}, KnowsMemberEpochs: !m.classic}
	for part := data0; part <= data1; part++ {
		if m.owned.Has(assignable(part)) {
			commit.Offsets = append(commit.Offsets, position(part).At(0, -1, &commit.MemberID))
		}
	}
	var delay time.Duration
	if m.w.chance(0.5) {
		delay = m.w.upTo(time.Second)
	}
	m.wait(delay, func() {
		call(m.w, m.w.ask("commit", offsetsPart), func(p *process, reply func(struct{}, error)) {
			p.decideGroup(func(g *group.Machine) error { return g.Commit(&commit, nil) }, func(err error) { reply(struct{}{}, err) })
		}, func(_ struct{}, err error) { m.w.reached.count(commitsFenced, isExpelled(err)) })
	})
}

func isExpelled(err error) bool {
	return slices.ContainsFunc([]error{
		kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.FencedMemberEpoch, kerr.StaleMemberEpoch, kerr.GroupIDNotFound,
	}, func(code error) bool { return errors.Is(err, code) })
}

// subscribed is the partitions that members share. The classic protocol knows topics
// only by name, so there firstScratch stands for its successors too.
func subscribed() []int { return []int{data0, data1, firstScratch} }

func subscription() []string {
	var names []string
	for _, part := range subscribed() {
		names = append(names, nameOf(part).Topic)
	}
	return slices.Compact(names)
}

func assignable(part int) assignor.Partition {
	return assignor.Partition{Topic: idOf(part), Index: nameOf(part).Partition}
}

// beat is a heartbeat of the consumer protocol (KIP-848).
func (m *member) beat() {
	req := &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: sharedGroup, MemberID: m.id, MemberEpoch: m.epoch, RebalanceTimeoutMillis: int32(sessionTimeout / ms),
		SubscribedTopicNames: subscription(), Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
	// An application may take a few heartbeats to let a partition go.
	if m.w.chance(0.6) {
		m.owned = m.granted
	}
	for topic, indexes := range m.owned.ByTopic() {
		req.Topics = append(req.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: topic, Partitions: indexes})
	}
	consult(m, "beat", 0, func(p *process, reply func(grant, error)) {
		var given grant
		p.decideGroup(func(g *group.Machine) error {
			resp, err := g.ConsumerHeartbeat(group.Client{ID: m.name}, req)
			if err == nil {
				given = grantOf(resp)
			}
			return err
		}, func(err error) { reply(given, err) })
	}, func(given grant, err error) {
		m.steady = err == nil && given.epoch == m.epoch && slices.Equal(given.partitions, m.owned)
		if err == nil {
			m.w.reached.count(consumerRebalances, given.epoch != m.epoch)
			m.epoch, m.granted = given.epoch, given.partitions
			m.take(given.partitions)
		} else if isExpelled(err) {
			m.w.reached[membersExpelled]++
			m.giveUp()
		}
		m.proceed(m.beat)
	})
}

type grant struct {
	epoch      int32
	partitions assignor.Set
}

func grantOf(resp *kmsg.ConsumerGroupHeartbeatResponse) grant {
	var partitions []assignor.Partition
	for _, topic := range resp.Assignment.Topics {
		for _, index := range topic.Partitions {
			partitions = append(partitions, assignor.Partition{Topic: topic.TopicID, Index: index})
		}
	}
	return grant{resp.MemberEpoch, assignor.NewSet(partitions)}
}

func (m *member) take(partitions assignor.Set) {
	m.owned = assignor.NewSet(slices.Concat(m.owned, partitions))
	m.w.checkGranted(m, partitions)
}
