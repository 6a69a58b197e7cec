package settings

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Streams is the broker's settings for streams groups (KIP-1071). Fields are named after their keys.
type Streams struct {
	GroupStreamsSessionTimeout, GroupStreamsMinSessionTimeout, GroupStreamsMaxSessionTimeout             time.Duration
	GroupStreamsHeartbeatInterval, GroupStreamsMinHeartbeatInterval, GroupStreamsMaxHeartbeatInterval    time.Duration
	GroupStreamsAssignmentInterval, GroupStreamsMinAssignmentInterval, GroupStreamsMaxAssignmentInterval time.Duration
	GroupStreamsInitialRebalanceDelay                                                                    time.Duration
	GroupStreamsNumStandbyReplicas, GroupStreamsMaxStandbyReplicas                                       int32
	GroupStreamsRackAwareAssignmentTags                                                                  []string
	GroupStreamsMaxSize                                                                                  int32
}

// StickyAssignor is the only assignor of streams groups.
const StickyAssignor = "sticky"

// rackTagsMost is as many as Kafka Streams takes in its own rack.aware.assignment.tags.
const rackTagsMost = 5

func (s *Server) streamsRows() []setting {
	const lower, upper = "Its lower bound.", "Its upper bound."
	return []setting{
		row("group.streams.session.timeout.ms", "45000", millis(&s.GroupStreamsSessionTimeout, 1), "Default of the group setting `streams.session.timeout.ms`."),
		row("group.streams.min.session.timeout.ms", "45000", millis(&s.GroupStreamsMinSessionTimeout, 1), lower),
		row("group.streams.max.session.timeout.ms", "60000", millis(&s.GroupStreamsMaxSessionTimeout, 1), upper),
		row("group.streams.heartbeat.interval.ms", "5000", millis(&s.GroupStreamsHeartbeatInterval, 1), "Default of the group setting `streams.heartbeat.interval.ms`."),
		row("group.streams.min.heartbeat.interval.ms", "5000", millis(&s.GroupStreamsMinHeartbeatInterval, 1), lower),
		row("group.streams.max.heartbeat.interval.ms", "15000", millis(&s.GroupStreamsMaxHeartbeatInterval, 1), upper),
		row("group.streams.assignment.interval.ms", "1000", millis(&s.GroupStreamsAssignmentInterval, 0), "Default of the group setting `streams.assignment.interval.ms`.").dynamic(),
		row("group.streams.min.assignment.interval.ms", "0", millis(&s.GroupStreamsMinAssignmentInterval, 0), lower),
		row("group.streams.max.assignment.interval.ms", "15000", millis(&s.GroupStreamsMaxAssignmentInterval, 0), upper),
		row("group.streams.num.standby.replicas", "0", integer(&s.GroupStreamsNumStandbyReplicas, 0), "Default of the group setting `streams.num.standby.replicas`."),
		row("group.streams.max.standby.replicas", "2", integer(&s.GroupStreamsMaxStandbyReplicas, 0), upper),
		row("group.streams.initial.rebalance.delay.ms", "3000", millis(&s.GroupStreamsInitialRebalanceDelay, 0), "Default of the group setting `streams.initial.rebalance.delay.ms`."),
		row("group.streams.rack.aware.assignment.tags", "", rackTags(&s.GroupStreamsRackAwareAssignmentTags), "Default of the group setting `streams.rack.aware.assignment.tags`."),
		row("group.streams.max.size", maxInt, integer(&s.GroupStreamsMaxSize, 1), "The most members of a streams group. Each stream thread is one."),
		row("group.streams.assignors", StickyAssignor, stickyAssignor(kmsg.ConfigTypeList), "The assignor of streams groups."),
	}
}

// stickyAssignor also takes the class name under which Kafka knows it.
func stickyAssignor(kind kmsg.ConfigType) value {
	return value{kind, StickyAssignor, func(text string) bool {
		return text == StickyAssignor || text == "org.apache.kafka.coordinator.group.streams.assignor.StickyTaskAssignor"
	}}
}

func rackTags(field *[]string) value {
	return parsed(field, kmsg.ConfigTypeList, fmt.Sprintf("a list of up to %d tags", rackTagsMost), func(text string) ([]string, bool) {
		tags := distinct(items(text))
		return tags, len(tags) <= rackTagsMost
	})
}

// StreamsGroup is the effective settings of a streams group.
type StreamsGroup struct {
	SessionTimeout, HeartbeatInterval, AssignmentInterval time.Duration
	InitialRebalanceDelay                                 time.Duration
	StandbyReplicas                                       int32
	RackAwareTags                                         []string
}

func (g *StreamsGroup) table() []setting {
	return []setting{
		row("streams.session.timeout.ms", "45000", millis(&g.SessionTimeout, 1), "A stream thread silent for this long is removed, and its tasks go to others.").from("group.streams.session.timeout.ms"),
		row("streams.heartbeat.interval.ms", "5000", millis(&g.HeartbeatInterval, 1), "How often stream threads are told to send a heartbeat.").from("group.streams.heartbeat.interval.ms"),
		row("streams.assignment.interval.ms", "1000", millis(&g.AssignmentInterval, 0), "The least time between two assignments.").from("group.streams.assignment.interval.ms"),
		row("streams.initial.rebalance.delay.ms", "3000", millis(&g.InitialRebalanceDelay, 0),
			"How long an empty group waits for more members before its first assignment.").from("group.streams.initial.rebalance.delay.ms"),
		row("streams.num.standby.replicas", "0", integer(&g.StandbyReplicas, 0), "How many other instances keep a copy of each task's state.").from("group.streams.num.standby.replicas"),
		row("streams.rack.aware.assignment.tags", "", rackTags(&g.RackAwareTags),
			"The client tags in which the instances that hold a task should differ.").from("group.streams.rack.aware.assignment.tags"),
		row("streams.assignor.name", StickyAssignor, stickyAssignor(kmsg.ConfigTypeString), "The group's assignor."),
	}
}

// StreamsGroup returns the effective settings of a streams group with the given overrides.
func (s *Streams) StreamsGroup(overrides map[string]string) StreamsGroup {
	group := StreamsGroup{
		SessionTimeout: s.GroupStreamsSessionTimeout, HeartbeatInterval: s.GroupStreamsHeartbeatInterval, AssignmentInterval: s.GroupStreamsAssignmentInterval,
		InitialRebalanceDelay: s.GroupStreamsInitialRebalanceDelay, StandbyReplicas: s.GroupStreamsNumStandbyReplicas, RackAwareTags: s.GroupStreamsRackAwareAssignmentTags,
	}
	if len(overrides) == 0 {
		return group
	}
	overridden := group // a copy, so that only this path allocates
	override(overridden.table(), overrides)
	return overridden
}

func (g *StreamsGroup) check(s *Server, prefix string) error {
	within := groupBounds{prefix, "streams"}
	err := errors.Join(
		within.time("session.timeout.ms", s.GroupStreamsMinSessionTimeout, g.SessionTimeout, s.GroupStreamsMaxSessionTimeout),
		within.time("heartbeat.interval.ms", s.GroupStreamsMinHeartbeatInterval, g.HeartbeatInterval, s.GroupStreamsMaxHeartbeatInterval),
		within.time("assignment.interval.ms", s.GroupStreamsMinAssignmentInterval, g.AssignmentInterval, s.GroupStreamsMaxAssignmentInterval),
	)
	switch {
	case err != nil:
		return err
	case g.HeartbeatInterval >= g.SessionTimeout:
		return fmt.Errorf("%[1]sstreams.heartbeat.interval.ms must be below %[1]sstreams.session.timeout.ms", prefix)
	case g.StandbyReplicas > s.GroupStreamsMaxStandbyReplicas:
		return fmt.Errorf("%sstreams.num.standby.replicas (%d) must not be above group.streams.max.standby.replicas (%d)", prefix, g.StandbyReplicas, s.GroupStreamsMaxStandbyReplicas)
	}
	return nil
}
