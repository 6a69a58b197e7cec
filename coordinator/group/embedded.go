package group

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
)

// This file translates the subscriptions and assignments that classic consumers
// embed in JoinGroup and SyncGroup.

// embeddedVersionMax is the newest version of both that is known.
const embeddedVersionMax = 3

var errUserData = errors.New("its assignor passes data of its own between members")

// describeClassicMember returns a classic member as a consumer group stores it, and the partitions that it says it owns.
func (m *Machine) describeClassicMember(member *classicMember) (record.Member, assignor.Set, error) {
	var subscribed kmsg.ConsumerMemberMetadata
	if err := subscribed.ReadFrom(member.protocols[0].Metadata); err != nil {
		return record.Member{}, nil, err
	}
	var owned []assignor.Partition
	for _, topic := range subscribed.OwnedPartitions {
		owned = m.appendByName(owned, topic.Topic, topic.Partitions)
	}
	return record.Member{
		InstanceID: textOf(member.instanceID), RackID: textOf(subscribed.Rack), ClientID: member.client.ID, ClientHost: member.client.Host,
		Topics: sortedNames(subscribed.Topics), RebalanceTimeoutMillis: int32(member.rebalanceTimeout.Milliseconds()),
		Classic: &record.ClassicMember{SessionTimeoutMillis: int32(member.sessionTimeout.Milliseconds()), Protocols: member.protocols},
	}, assignor.NewSet(owned), nil
}

func (m *Machine) readAssignment(assignment []byte) (assignor.Set, error) {
	if len(assignment) == 0 {
		return nil, nil
	}
	var assigned kmsg.ConsumerMemberAssignment
	if err := assigned.ReadFrom(assignment); err != nil {
		return nil, err
	}
	if len(assigned.UserData) > 0 {
		return nil, errUserData
	}
	var partitions []assignor.Partition
	for _, topic := range assigned.Topics {
		partitions = m.appendByName(partitions, topic.Topic, topic.Partitions)
	}
	return assignor.NewSet(partitions), nil
}

func (m *Machine) appendByName(partitions []assignor.Partition, name string, indexes []int32) []assignor.Partition {
	if topic := m.options.Image().Topic(name); topic != nil {
		for _, index := range indexes {
			if index >= 0 && int(index) < len(topic.Partitions) {
				partitions = append(partitions, assignor.Partition{Topic: topic.ID, Index: index})
			}
		}
	}
	return partitions
}

// classicAssignment encodes a classic member's partitions in the version that it subscribed with.
func (m *Machine) classicAssignment(member *consumerMember) []byte {
	version := (&kbin.Reader{Src: member.Classic.Protocols[0].Metadata}).Int16()
	assignment := kmsg.ConsumerMemberAssignment{Version: min(version, embeddedVersionMax)}
	for _, topic := range m.namedTopics(member.Assigned) {
		assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic.Topic, Partitions: topic.Partitions})
	}
	return assignment.AppendTo(nil)
}

// namedTopics leaves out the topics that have been deleted.
func (m *Machine) namedTopics(set assignor.Set) []kmsg.AssignmentTopicPartition {
	var named []kmsg.AssignmentTopicPartition
	for id, indexes := range set.ByTopic() {
		if topic := m.options.Image().TopicByID(id); topic != nil {
			named = append(named, kmsg.AssignmentTopicPartition{TopicID: id, Topic: topic.Name, Partitions: indexes})
		}
	}
	return named
}

// subscribedTopics returns nil if the broker cannot tell.
func (c *classicGroup) subscribedTopics() map[string]bool {
	if c.protocolType != consumerProtocol {
		return nil
	}
	topics := map[string]bool{}
	for _, member := range c.members {
		for _, p := range member.protocols {
			var subscribed kmsg.ConsumerMemberMetadata
			if subscribed.ReadFrom(p.Metadata) != nil {
				return nil
			}
			for _, topic := range subscribed.Topics {
				topics[topic] = true
			}
		}
	}
	return topics
}
