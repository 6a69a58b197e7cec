package streams

import (
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/streams/task"
	"sazava/internal/kafkaerr"
	"sazava/internal/settings"
)

// Describe serves StreamsGroupDescribe.
func Describe(m *group.Machine, id string) (described kmsg.StreamsGroupDescribeResponseGroup, err error) {
	if id == "" {
		return described, kafkaerr.New(kerr.InvalidGroupID, "the group id is empty")
	}
	g, err := find(m, id)
	if err != nil {
		return described, err
	}
	described.State, described.Epoch, described.AssignmentEpoch = g.state(), g.Epoch, g.targetEpoch.Epoch
	described.AssignorName = new(settings.StickyAssignor)
	// Kafka's admin client fails on a null topology.
	described.Topology = new(kmsg.StreamsGroupDescribeResponseGroupTopology)
	described.Topology.Subtopologies = []kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology{}
	if g.plan != nil {
		g.plan.follow(m.Image())
		g.plan.describe(described.Topology)
	}
	for _, member := range g.sortedMembers() {
		described.Members = append(described.Members, member.describe(g.targets[member.id]))
	}
	return described, nil
}

// describe gives the internal topics their partition counts, where those are known.
func (p *plan) describe(described *kmsg.StreamsGroupDescribeResponseGroupTopology) {
	counted := func(topics []kmsg.TopicInfo) []kmsg.TopicInfo {
		topics = slices.Clone(topics)
		for i := range topics {
			topics[i].NumPartitions = cmp.Or(p.layout.Partitions[topics[i].Topic], topics[i].NumPartitions)
		}
		return topics
	}
	described.Epoch = p.Epoch
	for _, s := range p.Subtopologies {
		described.Subtopologies = append(described.Subtopologies, kmsg.StreamsGroupDescribeResponseGroupTopologySubtopology{
			SubtopologyID: s.SubtopologyID, SourceTopics: s.SourceTopics, RepartitionSinkTopics: s.RepartitionSinkTopics,
			StateChangelogTopics: counted(s.StateChangelogTopics), RepartitionSourceTopics: counted(s.RepartitionSourceTopics),
		})
	}
}

func (member *member) describe(target task.Assignment) kmsg.StreamsGroupDescribeResponseGroupMember {
	described := kmsg.StreamsGroupDescribeResponseGroupMember{
		MemberID: member.id, MemberEpoch: member.Epoch, InstanceID: nullable(member.InstanceID), RackID: nullable(member.RackID),
		ClientID: member.ClientID, ClientHost: member.ClientHost, TopologyEpoch: member.TopologyEpoch, ProcessID: member.ProcessID,
		TaskOffsets: describeOffsets(member.offsets), TaskEndOffsets: describeOffsets(member.endOffsets),
		Assignment: describeTasks(member.Assigned), TargetAssignment: describeTasks(target),
	}
	if member.Endpoint != nil {
		described.UserEndpoint = &kmsg.StreamsGroupDescribeResponseGroupMemberUserEndpoint{Host: member.Endpoint.Host, Port: member.Endpoint.Port}
	}
	for _, key := range slices.Sorted(maps.Keys(member.Tags)) {
		described.ClientTags = append(described.ClientTags, kmsg.StreamsGroupDescribeResponseGroupMemberClientTag{Key: key, Value: member.Tags[key]})
	}
	return described
}

func describeTasks(tasks task.Assignment) kmsg.StreamsAssignment {
	return kmsg.StreamsAssignment{ActiveTasks: tasks.List(task.Active), StandbyTasks: tasks.List(task.Standby), WarmupTasks: tasks.List(task.Warmup)}
}

func describeOffsets(offsets map[task.ID]int64) (described []kmsg.TaskOffset) {
	for _, id := range slices.SortedFunc(maps.Keys(offsets), task.ID.Compare) {
		described = append(described, kmsg.TaskOffset{SubtopologyID: id.Subtopology, Partition: id.Partition, Offset: offsets[id]})
	}
	return described
}

func nullable(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
