package group

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/internal/kafkaerr"
)

type heartbeatRequest = kmsg.ConsumerGroupHeartbeatRequest

// unchangedTimeout stands for the rebalance timeout that the member has already given.
const unchangedTimeout = -1

// ConsumerHeartbeat serves ConsumerGroupHeartbeat, with which a member joins, stays and leaves.
func (m *Machine) ConsumerHeartbeat(client Client, req *heartbeatRequest) (*kmsg.ConsumerGroupHeartbeatResponse, error) {
	if err := m.checkHeartbeat(req); err != nil {
		return nil, err
	}
	if err := m.admitHeartbeat(client, req); err != nil {
		return nil, err
	}
	claimed := claimOf(req)
	var s *step
	var err error
	switch c := m.consumerGroup(req.Group); {
	case req.MemberEpoch == joinEpoch:
		s, err = m.joinConsumer(req)
	case c == nil:
		err = m.errNoConsumerGroup(req.Group)
	case req.MemberEpoch < 0:
		return &kmsg.ConsumerGroupHeartbeatResponse{MemberID: &req.MemberID, MemberEpoch: req.MemberEpoch}, m.leaveConsumer(c, req)
	default:
		s, err = m.continueConsumer(c, req, claimed)
	}
	if err != nil {
		return nil, err
	}
	held := s.member.Assigned
	if described, told := redescribe(s.member.Member, client, req); told {
		s.describe(described)
	}
	if req.MemberEpoch == joinEpoch {
		s.noteJoin()
	}
	s.retarget()
	s.reconcile(claimed)
	if s.isStored() {
		m.timers.Set(Timer{consumerSessionTimer, req.Group, s.member.id}, m.now.Add(s.config.SessionTimeout))
	}
	resp := &kmsg.ConsumerGroupHeartbeatResponse{
		MemberID: new(s.member.id), MemberEpoch: s.member.Epoch, HeartbeatIntervalMillis: int32(s.config.HeartbeatInterval.Milliseconds()),
	}
	// A client that has missed a reply starts over with a full request, or shows it by its epoch.
	if isFull(req) || req.MemberEpoch == joinEpoch || req.MemberEpoch != s.before.Epoch || !slices.Equal(held, s.member.Assigned) {
		resp.Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{}
		for topic, indexes := range s.member.Assigned.ByTopic() {
			resp.Assignment.Topics = append(resp.Assignment.Topics, kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{TopicID: topic, Partitions: indexes})
		}
	}
	return resp, nil
}

func subscribes(req *heartbeatRequest) bool {
	return req.SubscribedTopicNames != nil || req.SubscribedTopicRegex != nil
}

func isFull(req *heartbeatRequest) bool {
	return req.RebalanceTimeoutMillis != unchangedTimeout && subscribes(req) && req.Topics != nil
}

func claimOf(req *heartbeatRequest) claim {
	var owned []assignor.Partition
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			owned = append(owned, assignor.Partition{Topic: topic.TopicID, Index: index})
		}
	}
	return claim{known: req.Topics != nil, owned: assignor.NewSet(owned)}
}

// redescribe applies the fields that req has, and reports whether there were any: most heartbeats have none.
func redescribe(member record.Member, client Client, req *heartbeatRequest) (_ record.Member, told bool) {
	told = member.ClientID != client.ID || member.ClientHost != client.Host
	member.ClientID, member.ClientHost, member.Classic = client.ID, client.Host, nil
	update := func(field, sent *string) {
		if sent != nil && *sent != *field {
			*field, told = *sent, true
		}
	}
	update(&member.InstanceID, req.InstanceID)
	update(&member.RackID, req.RackID)
	update(&member.Regex, req.SubscribedTopicRegex)
	update(&member.Assignor, req.ServerAssignor)
	if member.Regex == "" {
		client.Principal = ""
	}
	update(&member.Principal, &client.Principal)
	if req.SubscribedTopicNames != nil {
		member.Topics, told = sortedNames(req.SubscribedTopicNames), true
	}
	if req.RebalanceTimeoutMillis != unchangedTimeout {
		member.RebalanceTimeoutMillis, told = req.RebalanceTimeoutMillis, true
	}
	return member, told
}

func (m *Machine) errNoConsumerGroup(id string) error {
	if m.groups[id] == nil {
		return errNoGroup(id)
	} else if m.groups[id].other != nil {
		return errOtherKind(id)
	}
	return kafkaerr.New(kerr.GroupIDNotFound, "group %q uses the classic protocol", id)
}

func (m *Machine) continueConsumer(c *consumerGroup, req *heartbeatRequest, claimed claim) (*step, error) {
	member, err := c.identify(req.MemberID, req.InstanceID)
	if err != nil {
		return nil, err
	}
	// The reply that raised the member's epoch may have been lost.
	missedReply := req.MemberEpoch == member.PreviousEpoch && member.Epoch != awayEpoch && claimed.isWithin(member.Assigned)
	if req.MemberEpoch != member.Epoch && !missedReply || member.Classic != nil {
		return nil, kafkaerr.New(kerr.FencedMemberEpoch, "the member's epoch is %d, not %d: it must give up its partitions and join again", member.Epoch, req.MemberEpoch)
	}
	return m.newStep(c, member, member.id), nil
}
