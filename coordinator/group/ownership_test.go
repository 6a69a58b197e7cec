package group

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"sazava/coordinator/group/assignor"
)

// A modelConsumer is an honest client of either protocol over a network that loses replies.
type modelConsumer struct {
	*world
	name    string
	classic bool
	topics  []string
	id      string
	epoch   int32
	// owned is what it believes it may read. It gives a partition up only when it next acts.
	owned, granted assignor.Set
	// rejoin is set for a classic consumer whose next request is JoinGroup, and owesSync for SyncGroup.
	rejoin, owesSync, parked bool
	followers                []kmsg.JoinGroupResponseMember
}

func (c *modelConsumer) reset() {
	c.id, c.epoch, c.owned, c.granted, c.rejoin, c.owesSync = "", joinEpoch, nil, nil, true, false
}

func (c *modelConsumer) act(replyLost bool) {
	switch {
	case !c.classic:
		c.beat(replyLost)
	case c.parked:
	case c.rejoin:
		c.join()
	case c.owesSync:
		c.sync()
	default:
		c.onClassicError(c.decide(func(m *Machine) (err error) {
			c.rejoin, err = m.Heartbeat(scriptGroup, Identity{MemberID: c.id, Epoch: c.epoch})
			return err
		}))
	}
}

func (c *modelConsumer) beat(replyLost bool) {
	c.id, c.owned = c.name, c.granted
	req := &heartbeatRequest{
		Version: 1, Group: scriptGroup, MemberID: c.id, MemberEpoch: c.epoch, RebalanceTimeoutMillis: 60_000,
		SubscribedTopicNames: c.topics, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
	for topic, indexes := range c.owned.ByTopic() {
		req.Topics = append(req.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: topic, Partitions: indexes})
	}
	var resp *kmsg.ConsumerGroupHeartbeatResponse
	switch err := c.decide(func(m *Machine) (err error) {
		resp, err = m.ConsumerHeartbeat(Client{}, req)
		return err
	}); {
	case replyLost || errName(err) == kerr.CoordinatorNotAvailable.Message:
	case err != nil:
		c.reset()
	default:
		var granted []assignor.Partition
		for _, topic := range resp.Assignment.Topics {
			for _, index := range topic.Partitions {
				granted = append(granted, assignor.Partition{Topic: topic.TopicID, Index: index})
			}
		}
		c.epoch, c.granted = resp.MemberEpoch, assignor.NewSet(granted)
		c.owned = assignor.NewSet(slices.Concat(c.owned, c.granted))
	}
}

// join is eager: it gives up all partitions first.
func (c *modelConsumer) join() {
	c.owned, c.parked = nil, true
	subscribed := kmsg.ConsumerMemberMetadata{Topics: c.topics}
	req := &kmsg.JoinGroupRequest{
		Version: 4, Group: scriptGroup, MemberID: c.id, SessionTimeoutMillis: 60_000, RebalanceTimeoutMillis: 60_000,
		ProtocolType: consumerProtocol, Protocols: []protocol{{Name: "range", Metadata: subscribed.AppendTo(nil)}},
	}
	if err := c.decide(func(m *Machine) error {
		return m.Join(Client{ID: c.name}, req, func(resp *kmsg.JoinGroupResponse) {
			c.parked = false
			if resp.ErrorCode == 0 || resp.ErrorCode == kerr.MemberIDRequired.Code {
				c.id, c.epoch, c.followers = resp.MemberID, resp.Generation, resp.Members
				c.rejoin, c.owesSync = resp.ErrorCode != 0, true
			}
		})
	}); err != nil {
		c.parked = false
		c.onClassicError(err)
	}
}

// sync, as the leader, gives each topic to the first member that wants it.
func (c *modelConsumer) sync() {
	req := &kmsg.SyncGroupRequest{Group: scriptGroup, MemberID: c.id, Generation: c.epoch}
	taken := map[string]bool{}
	for _, member := range c.followers {
		var subscribed kmsg.ConsumerMemberMetadata
		var assignment kmsg.ConsumerMemberAssignment
		c.must(subscribed.ReadFrom(member.ProtocolMetadata))
		for _, name := range subscribed.Topics {
			for index := 0; !taken[name] && index < len(c.image.Topic(name).Partitions); index++ {
				assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: name, Partitions: []int32{int32(index)}})
			}
			taken[name] = true
		}
		req.GroupAssignment = append(req.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: member.MemberID, MemberAssignment: assignment.AppendTo(nil)})
	}
	c.parked, c.owesSync = true, false
	if err := c.decide(func(m *Machine) error {
		return m.Sync(req, func(resp *kmsg.SyncGroupResponse) {
			var err error
			c.parked, c.rejoin = false, resp.ErrorCode != 0
			c.owned, err = m.readAssignment(resp.MemberAssignment)
			c.must(err)
		})
	}); err != nil {
		c.parked, c.rejoin = false, true
		c.onClassicError(err)
	}
}

func (c *modelConsumer) onClassicError(err error) {
	switch errName(err) {
	case kerr.UnknownMemberID.Message:
		c.reset()
	case kerr.IllegalGeneration.Message:
		c.owned, c.rejoin = nil, true
	}
}

func (c *modelConsumer) leave() {
	_ = c.decide(func(m *Machine) error {
		_, err := m.Leave(scriptGroup, []kmsg.LeaveGroupRequestMember{{MemberID: c.id}})
		return err
	})
	c.reset()
}

func owners(t *rapid.T, consumers []*modelConsumer) map[assignor.Partition]*modelConsumer {
	owners := map[assignor.Partition]*modelConsumer{}
	for _, c := range consumers {
		for _, p := range c.owned {
			if other := owners[p]; other != nil {
				t.Fatalf("%s and %s both read partition %d", other.name, c.name, p.Index)
			}
			owners[p] = c
		}
	}
	return owners
}

// Consumers of both protocols come, go and resubscribe, while replies are lost,
// writes are refused, topics grow and the coordinator moves.
func TestNoPartitionHasTwoOwnersAndAllGetOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		w.set(map[string]string{
			"group.consumer.assignment.interval.ms": rapid.SampledFrom([]string{"0", "300"}).Draw(t, "interval"),
			"group.consumer.assignors":              rapid.SampledFrom([]string{"uniform", "range"}).Draw(t, "assignor"),
		})
		w.setTopic("t", 3)
		w.setTopic("u", 2)
		subscriptions := rapid.SampledFrom([][]string{{"t"}, {"u"}, {"t", "u"}})
		var consumers []*modelConsumer
		for i := range rapid.IntRange(2, 5).Draw(t, "consumers") {
			consumers = append(consumers, &modelConsumer{
				world: w, name: fmt.Sprint("c", i), classic: rapid.Bool().Draw(t, "classic"), topics: subscriptions.Draw(t, "topics"), rejoin: true,
			})
		}
		for range 80 {
			c := rapid.SampledFrom(consumers).Draw(t, "consumer")
			switch event := rapid.IntRange(0, 19).Draw(t, "event"); {
			case event == 19:
				w.reload()
			case event == 18:
				w.refusals++
			case event == 17:
				w.setTopic("t", len(w.image.Topic("t").Partitions)+1)
				w.announceTopics(false)
			case event == 16:
				c.topics, c.rejoin = subscriptions.Draw(t, "topics"), true
			case event >= 14 && !c.parked:
				c.leave()
				c.classic = rapid.Bool().Draw(t, "classic")
			default:
				c.act(event == 13)
			}
			w.advance(100 * time.Millisecond)
			owners(t, consumers)
		}
		w.refusals = 0
		settle(t, w, consumers)
	})
}

// settle runs long enough for members that were left behind to time out.
func settle(t *rapid.T, w *world, consumers []*modelConsumer) {
	for round := range 45 {
		for _, c := range consumers {
			// A classic leader notices new partitions by itself.
			c.rejoin = c.rejoin || round == 30
			c.act(false)
			owners(t, consumers)
		}
		w.advance(5 * time.Second)
	}
	w.checkReplay()
	owned := owners(t, consumers)
	for _, c := range consumers {
		for _, name := range c.topics {
			topic := w.image.Topic(name)
			for index := range topic.Partitions {
				if owner := owned[assignor.Partition{Topic: topic.ID, Index: int32(index)}]; owner == nil || !slices.Contains(owner.topics, name) {
					t.Fatalf("no subscriber reads %s-%d", name, index)
				}
			}
		}
	}
}
