package streams

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/streams/task"
	"sazava/coordinator/streams/topology"
)

type status = kmsg.StreamsGroupHeartbeatResponseStatus

// The statuses other than a topology.Fault.
const (
	staleTopology       = 0
	shutdownApplication = 4
	assignmentDelayed   = 5
	// missingClientTags is unknown to version 0, whose clients would ignore every assignment from then on.
	missingClientTags = 6
)

// These only pace what members say of their tasks' state. They are Kafka's values, which it does not document as settings.
const (
	taskOffsetIntervalMillis = 60_000
	acceptableRecoveryLag    = 10_000
)

func (s *step) reply() *response {
	resp := &response{
		MemberID: s.member.id, MemberEpoch: s.member.Epoch, HeartbeatIntervalMillis: int32(s.config.HeartbeatInterval.Milliseconds()),
		TaskOffsetIntervalMillis: taskOffsetIntervalMillis, AcceptableRecoveryLag: acceptableRecoveryLag,
		Status: s.statuses(), EndpointInformationEpoch: s.endpointsEpoch(),
	}
	// A client that has missed a reply shows it by its epoch, or by the tasks that it lists.
	assigned := s.member.Assigned
	if s.MemberEpoch == joinEpoch || s.MemberEpoch != s.before.Epoch || !maps.Equal(assigned, s.before.Assigned) || s.claimed != nil && !maps.Equal(assigned, s.claimed) {
		resp.ActiveTasks, resp.StandbyTasks, resp.WarmupTasks = assigned.List(task.Active), assigned.List(task.Standby), assigned.List(task.Warmup)
	}
	if resp.EndpointInformationEpoch != s.EndpointInformationEpoch {
		resp.PartitionsByUserEndpoint = s.endpoints()
	}
	return resp
}

// statuses is never nil, which would tell the client to keep the last ones.
func (s *step) statuses() []status {
	statuses := []status{}
	add := func(code int8, format string, args ...any) {
		statuses = append(statuses, status{StatusCode: code, StatusDetail: fmt.Sprintf(format, args...)})
	}
	if s.member.TopologyEpoch < s.plan.Epoch {
		add(staleTopology, "The member's topology epoch %d is behind the group's, %d.", s.member.TopologyEpoch, s.plan.Epoch)
	}
	if s.delay != "" {
		add(assignmentDelayed, "%s", s.delay)
	}
	if layout := s.plan.layout; layout.Fault == topology.MissingInternalTopics && s.creationFailure != nil {
		add(int8(layout.Fault), "%s Creating them failed: %.1000s", layout.Detail, s.creationFailure)
	} else if layout.Fault != 0 {
		add(int8(layout.Fault), "%s", layout.Detail)
	}
	if s.group.shutdownBy != "" || s.ShutdownApplication {
		add(shutdownApplication, "Member %.200s met a fatal error, and asked the whole application to shut down.", cmp.Or(s.group.shutdownBy, s.MemberID))
	}
	missing := slices.DeleteFunc(slices.Clone(s.config.RackAwareTags), func(tag string) bool { _, has := s.member.Tags[tag]; return has })
	if len(missing) > 0 && s.Version >= 1 {
		add(missingClientTags, "Standbys are spread by the tags %v, which this client lacks. Set client.tag.<name> for each.", missing)
	}
	return statuses
}

// TopicFault returns what a reply says is wrong with the topology's topics, or "".
func TopicFault(resp *response) string {
	for _, s := range resp.Status {
		if fault := topology.Fault(s.StatusCode); topology.MissingSourceTopics <= fault && fault <= topology.MissingInternalTopics {
			return s.StatusDetail
		}
	}
	return ""
}
