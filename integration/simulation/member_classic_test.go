package simulation

import (
	"cmp"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/group/assignor"
)

// park runs an operation whose answer may come later, and replies once that has come and the operation is committed.
func park[T any](p *process, operation func(*group.Machine, func(T)) error, reply func(T, error)) {
	var answer T
	answered := false
	p.decideGroup(func(g *group.Machine) error {
		return operation(g, func(given T) { answer, answered = given, true })
	}, func(err error) {
		p.when(func() bool { return answered || err != nil }, func() { reply(answer, err) })
	})
}

// A generation is the answer to a JoinGroup. Only the leader's has members.
type generation struct {
	id      string
	number  int32
	members []string
	err     error
}

// join is eager: the member gives up all its partitions first.
func (m *member) join() {
	m.giveUp()
	topics := kmsg.ConsumerMemberMetadata{Topics: subscription()}
	req := &kmsg.JoinGroupRequest{
		Version: 4, Group: sharedGroup, MemberID: m.id, ProtocolType: "consumer",
		SessionTimeoutMillis: int32(sessionTimeout / ms), RebalanceTimeoutMillis: int32(sessionTimeout / ms),
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "any", Metadata: topics.AppendTo(nil)}},
	}
	consult(m, "join", sessionTimeout+callTimeout, func(p *process, reply func(generation, error)) {
		park(p, func(g *group.Machine, answer func(generation)) error {
			return g.Join(group.Client{ID: m.name}, req, func(resp *kmsg.JoinGroupResponse) {
				joined := generation{id: resp.MemberID, number: resp.Generation, err: kerr.ErrorForCode(resp.ErrorCode)}
				for _, each := range resp.Members {
					joined.members = append(joined.members, each.MemberID)
				}
				answer(joined)
			})
		}, reply)
	}, func(joined generation, err error) {
		switch err = cmp.Or(err, joined.err); {
		case err == nil:
			m.id, m.epoch = joined.id, joined.number
			m.sync(joined.members)
		case errors.Is(err, kerr.MemberIDRequired):
			m.id = joined.id
			m.join()
		default:
			m.rejoin(err)
		}
	})
}

func (m *member) rejoin(cause error) {
	m.giveUp()
	if errors.Is(cause, kerr.UnknownMemberID) {
		m.w.reached[membersExpelled]++
		m.id = ""
	}
	m.retry(m.join)
}

// sync, as the leader, deals the partitions out at random.
func (m *member) sync(members []string) {
	req := &kmsg.SyncGroupRequest{Group: sharedGroup, MemberID: m.id, Generation: m.epoch}
	if len(members) > 0 {
		shares := make([]kmsg.ConsumerMemberAssignment, len(members))
		for _, part := range subscribed() {
			share, name := &shares[m.w.rand.IntN(len(members))], nameOf(part)
			share.Topics = append(share.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: name.Topic, Partitions: []int32{name.Partition}})
		}
		for i, id := range members {
			req.GroupAssignment = append(req.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: id, MemberAssignment: shares[i].AppendTo(nil)})
		}
	}
	type synced struct {
		partitions assignor.Set
		err        error
	}
	consult(m, "sync", sessionTimeout+callTimeout, func(p *process, reply func(synced, error)) {
		park(p, func(g *group.Machine, answer func(synced)) error {
			return g.Sync(req, func(resp *kmsg.SyncGroupResponse) {
				answer(synced{readAssignment(resp.MemberAssignment), kerr.ErrorForCode(resp.ErrorCode)})
			})
		}, reply)
	}, func(given synced, err error) {
		if err = cmp.Or(err, given.err); err != nil {
			m.rejoin(err)
			return
		}
		m.w.reached[classicRebalances]++
		m.take(given.partitions)
		m.proceed(m.heartbeat)
	})
}

func readAssignment(encoded []byte) assignor.Set {
	if len(encoded) == 0 {
		return nil
	}
	var assignment kmsg.ConsumerMemberAssignment
	must(assignment.ReadFrom(encoded))
	var partitions []assignor.Partition
	for _, part := range subscribed() {
		if name := nameOf(part); slices.ContainsFunc(assignment.Topics, func(t kmsg.ConsumerMemberAssignmentTopic) bool {
			return t.Topic == name.Topic && slices.Contains(t.Partitions, name.Partition)
		}) {
			partitions = append(partitions, assignable(part))
		}
	}
	return assignor.NewSet(partitions)
}

// heartbeat is that of the classic protocol.
func (m *member) heartbeat() {
	who := group.Identity{MemberID: m.id, Epoch: m.epoch}
	consult(m, "heartbeat", 0, func(p *process, reply func(bool, error)) {
		var rejoin bool
		p.decideGroup(func(g *group.Machine) (err error) {
			rejoin, err = g.Heartbeat(sharedGroup, who)
			return err
		}, func(err error) { reply(rejoin, err) })
	}, func(rejoin bool, err error) {
		m.steady = err == nil && !rejoin
		if err == nil && rejoin || isExpelled(err) {
			m.rejoin(err)
		} else {
			m.proceed(m.heartbeat)
		}
	})
}
