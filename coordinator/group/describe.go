package group

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/assignor"
	"sazava/internal/kafkaerr"
)

// The member types of ConsumerGroupDescribe.
const (
	classicMemberType  = 0
	consumerMemberType = 1
)

// List returns every group, by id.
func (m *Machine) List() []kmsg.ListGroupsResponseGroup {
	var listed []kmsg.ListGroupsResponseGroup
	for _, id := range sortedKeys(m.groups) {
		entry := kmsg.ListGroupsResponseGroup{Group: id}
		entry.GroupType, entry.ProtocolType, entry.GroupState = m.groups[id].membership().Listing()
		listed = append(listed, entry)
	}
	return listed
}

// DescribeClassic serves DescribeGroups. The protocol and its metadata show only while the group is stable.
func (m *Machine) DescribeClassic(id string) (kmsg.DescribeGroupsResponseGroup, error) {
	described := kmsg.DescribeGroupsResponseGroup{State: string(classicEmpty)}
	g := m.groups[id]
	switch {
	case g == nil:
		return described, errNoGroup(id)
	case g.consumer != nil:
		return described, kafkaerr.New(kerr.GroupIDNotFound, "group %q uses the consumer protocol", id)
	case g.other != nil:
		return described, errOtherKind(id)
	case g.classic == nil:
		return described, nil
	}
	c := g.classic
	described.State, described.ProtocolType = string(c.state), c.protocolType
	for _, member := range c.sortedMembers() {
		entry := kmsg.DescribeGroupsResponseGroupMember{MemberID: member.id, InstanceID: member.instanceID, ClientID: member.client.ID, ClientHost: member.client.Host}
		entry.MemberAssignment = member.assignment
		if c.state == classicStable {
			described.Protocol, entry.ProtocolMetadata = c.protocol, metadataFor(member.protocols, c.protocol)
		}
		described.Members = append(described.Members, entry)
	}
	return described, nil
}

// DescribeConsumer serves ConsumerGroupDescribe.
func (m *Machine) DescribeConsumer(id string) (described kmsg.ConsumerGroupDescribeResponseGroup, err error) {
	if err := checkGroupID(id); err != nil {
		return described, err
	}
	c := m.consumerGroup(id)
	if c == nil {
		return described, m.errNoConsumerGroup(id)
	}
	members := c.sortedMembers()
	described.State, described.AssignorName = c.state(), m.electAssignor(members)
	described.Epoch, described.AssignmentEpoch = c.epoch.Epoch, c.targetEpoch.Epoch
	for _, member := range members {
		entry := kmsg.ConsumerGroupDescribeResponseGroupMember{
			MemberID: member.id, InstanceID: nullable(member.InstanceID), RackID: nullable(member.RackID), MemberEpoch: member.Epoch,
			ClientID: member.ClientID, ClientHost: member.ClientHost, MemberType: consumerMemberType,
			SubscribedTopics: member.Topics, SubscribedTopicRegex: new(member.Regex),
			Assignment:       kmsg.Assignment{TopicPartitions: m.namedTopics(assignor.NewSet(slices.Concat(member.Assigned, member.Revoking)))},
			TargetAssignment: kmsg.Assignment{TopicPartitions: m.namedTopics(c.targets[member.id])},
		}
		if member.Classic != nil {
			entry.MemberType = classicMemberType
		}
		described.Members = append(described.Members, entry)
	}
	return described, nil
}
