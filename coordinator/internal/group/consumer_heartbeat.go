package group

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/internal/group/assignor"
	"sazava/coordinator/internal/group/record"
	"sazava/internal/grouptypes"
	"sazava/internal/kafkaerr"
)

type heartbeatRequest = kmsg.ConsumerGroupHeartbeatRequest

// unchangedTimeout stands for the rebalance timeout that the member has already given.
const unchangedTimeout = -1

// ConsumerHeartbeat serves ConsumerGroupHeartbeat, with which a member joins, stays and leaves.
func (m *Machine) ConsumerHeartbeat(client grouptypes.Client, req *heartbeatRequest) (*kmsg.ConsumerGroupHeartbeatResponse, error) {
	if err := m.checkHeartbeat(req); err != nil {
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
	s.retarget()
	s.reconcile(claimed)
	if s.isStored() {
		m.timers.Set(timer{consumerSessionTimer, req.Group, s.member.id}, m.now.Add(s.config.SessionTimeout))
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
func redescribe(member record.Member, client grouptypes.Client, req *heartbeatRequest) (_ record.Member, told bool) {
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
	}
	return kafkaerr.New(kerr.GroupIDNotFound, "group %q uses the classic protocol", id)
}

func (m *Machine) joinConsumer(req *heartbeatRequest) (*step, error) {
	c := m.consumerGroup(req.Group)
	if c == nil {
		var err error
		if c, err = m.foundConsumerGroup(req.Group); err != nil {
			return nil, err
		}
	}
	id := req.MemberID
	if id == "" {
		id = m.options.UniqueID()
	}
	before, err := m.findJoiner(c, id, req.InstanceID)
	if err != nil {
		return nil, err
	}
	if before != nil && before.id != id && before.Epoch != awayEpoch && before.Classic == nil {
		return nil, kafkaerr.New(kerr.UnreleasedInstanceID, "instance %q is in use by member %q, which has not left", before.InstanceID, before.id)
	}
	s := m.newStep(c, before, id)
	// A join says all: nothing is inherited from a predecessor with other settings.
	s.member.Member = record.Member{InstanceID: s.member.InstanceID}
	s.restartIfReturning()
	return s, nil
}

// findJoiner returns the stored member that a join is from or takes the place of, or nil for a new one.
func (m *Machine) findJoiner(c *consumerGroup, id string, instanceID *string) (*consumerMember, error) {
	member := c.members[id]
	if holder := c.members[c.instances[textOf(instanceID)]]; holder != nil {
		if member != nil && member != holder {
			return nil, kafkaerr.New(kerr.FencedInstanceID, "instance %q belongs to member %q", *instanceID, holder.id)
		}
		return holder, nil
	}
	if limit := int(m.options.Settings().GroupConsumerMaxSize); member == nil && len(c.members) >= limit {
		return nil, kafkaerr.New(kerr.GroupMaxSizeReached, "group %q is full: group.consumer.max.size is %d", c.id, limit)
	}
	return member, nil
}

// restartIfReturning lets a static member that is back keep its partitions, in a fresh run of epochs.
func (s *step) restartIfReturning() {
	if s.replaces() || s.member.Epoch == awayEpoch {
		s.member.Progress = holding(s.member.Assigned, joinEpoch)
	}
}

// holding is the progress of a member that has had its partitions since before any epoch of its own.
func holding(assigned assignor.Set, epoch int32) record.Progress {
	progress := record.Progress{Epoch: epoch, Assigned: assigned, Since: make(map[assignor.Partition]int32, len(assigned))}
	for _, p := range assigned {
		progress.Since[p] = 0
	}
	return progress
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

func (m *Machine) checkHeartbeat(req *heartbeatRequest) error {
	joins := req.MemberEpoch == joinEpoch
	var fault string
	switch {
	case req.Group == "":
		fault = "the group id is empty"
	case req.MemberID == "" && (req.Version >= 1 || !joins):
		fault = "the member id is empty"
	case req.InstanceID != nil && *req.InstanceID == "":
		fault = "the instance id is empty"
	case req.RackID != nil && *req.RackID == "":
		fault = "the rack id is empty"
	case req.MemberEpoch < awayEpoch:
		fault = "the member epoch is below -2"
	case req.MemberEpoch == awayEpoch && req.InstanceID == nil:
		fault = "only a static member can leave with epoch -2"
	case joins && req.RebalanceTimeoutMillis == unchangedTimeout:
		fault = "a member that joins must give its rebalance timeout"
	case joins && (req.Topics == nil || len(req.Topics) > 0):
		fault = "a member that joins must give an empty list of partitions"
	case joins && !subscribes(req):
		fault = "a member that joins must give topic names or an expression"
	}
	if fault != "" {
		return kafkaerr.New(kerr.InvalidRequest, "%s", fault)
	}
	expression := textOf(req.SubscribedTopicRegex)
	if err := cmp.Or(checkTexts(req.Group, req.MemberID, textOf(req.InstanceID), textOf(req.RackID), expression), checkTexts(req.SubscribedTopicNames...)); err != nil {
		return err
	}
	if known := m.options.Settings().GroupConsumerAssignors; req.ServerAssignor != nil && !slices.Contains(known, *req.ServerAssignor) {
		return kafkaerr.New(kerr.UnsupportedAssignor, "assignor %.100q is not one of %v", *req.ServerAssignor, known)
	}
	if expression != "" {
		if _, err := compilePattern(expression); err != nil {
			return kafkaerr.New(kerr.InvalidRegularExpression, "%.1000s", err)
		}
	}
	return nil
}
