package members

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/internal/kafkaerr"
)

// Describe serves ShareGroupDescribe.
func Describe(m *group.Machine, id string) (described kmsg.ShareGroupDescribeResponseGroup, err error) {
	if id == "" {
		return described, kafkaerr.New(kerr.InvalidGroupID, "the group id is empty")
	}
	g, err := find(m, id)
	if err != nil {
		return described, err
	}
	described.GroupState, described.Assignor, described.GroupEpoch, described.AssignmentEpoch = g.state(), Assignor, g.epoch.number, g.targetEpoch.Epoch
	image := m.Image()
	for _, member := range g.sortedMembers() {
		entry := kmsg.ShareGroupDescribeResponseGroupMember{
			MemberID: member.id, RackID: nullable(member.rackID), MemberEpoch: member.epoch,
			ClientID: member.clientID, ClientHost: member.clientHost, SubscribedTopicNames: member.topics,
		}
		for id, indexes := range member.assigned.ByTopic() {
			if topic := image.TopicByID(id); topic != nil {
				entry.Assignment.TopicPartitions = append(entry.Assignment.TopicPartitions,
					kmsg.ShareGroupDescribeResponseGroupMemberAssignmentTopicPartition{TopicID: id, Topic: topic.Name, Partitions: indexes})
			}
		}
		described.Members = append(described.Members, entry)
	}
	return described, nil
}
