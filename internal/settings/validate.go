package settings

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
)

// ValidateTopic checks a topic's whole set of overrides. Its error is INVALID_CONFIG.
func (s *Server) ValidateTopic(configs map[string]string) error {
	topic := *s.topic
	if err := parseAll("topic", topic.table(), configs); err != nil {
		return err
	}
	return invalidConfig(topic.checkTogether())
}

// ValidateGroup checks a group's whole set of overrides. Its error is INVALID_CONFIG.
func (s *Server) ValidateGroup(configs map[string]string) error {
	group := s.Group(nil)
	if err := parseAll("group", group.table(), configs); err != nil {
		return err
	}
	return invalidConfig(s.checkGroup("consumer.", group))
}

func parseAll(resource string, table []setting, configs map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(configs)) {
		row, ok := find(table, key)
		if !ok {
			return unknownKey(resource, table, key)
		}
		if err := row.parse(configs[key]); err != nil {
			return invalidConfig(err)
		}
	}
	return nil
}

func unknownKey(resource string, table []setting, key string) error {
	return kafkaerr.New(kerr.InvalidConfig, "%.200q is not a %s setting; the nearest is %s", key, resource, nearest(table, key))
}

func invalidConfig(err error) error {
	if err == nil {
		return nil
	}
	return kafkaerr.Wrap(kerr.InvalidConfig, err)
}

func (t *Topic) checkTogether() error {
	if t.MinCompactionLagMs > t.MaxCompactionLagMs {
		return fmt.Errorf("min.compaction.lag.ms (%d) must not be above max.compaction.lag.ms (%d)", t.MinCompactionLagMs, t.MaxCompactionLagMs)
	}
	return nil
}

// checkTogether finds values that are each valid but contradict one another.
func (s *Server) checkTogether() error {
	return errors.Join(
		s.topic.checkTogether(),
		s.checkGroup("group.consumer.", s.Group(nil)),
		notAbove("group.min.session.timeout.ms", s.GroupMinSessionTimeout, "group.max.session.timeout.ms", s.GroupMaxSessionTimeout),
		notAbove("replica.fetch.wait.max.ms", s.ReplicaFetchWaitMax, "replica.lag.time.max.ms", s.ReplicaLagTimeMax),
		notAbove("replica.fetch.wait.max.ms", s.ReplicaFetchWaitMax, "replica.socket.timeout.ms", s.ReplicaSocketTimeout),
	)
}

// checkGroup holds g, whose keys start with prefix, to the broker's bounds.
func (s *Server) checkGroup(prefix string, g Group) error {
	within := func(name string, least, d, most time.Duration) error {
		return errors.Join(
			notAbove("group.consumer.min."+name, least, prefix+name, d),
			notAbove(prefix+name, d, "group.consumer.max."+name, most),
		)
	}
	err := errors.Join(
		within("session.timeout.ms", s.GroupConsumerMinSessionTimeout, g.SessionTimeout, s.GroupConsumerMaxSessionTimeout),
		within("heartbeat.interval.ms", s.GroupConsumerMinHeartbeatInterval, g.HeartbeatInterval, s.GroupConsumerMaxHeartbeatInterval),
		within("assignment.interval.ms", s.GroupConsumerMinAssignmentInterval, g.AssignmentInterval, s.GroupConsumerMaxAssignmentInterval),
	)
	if err == nil && g.HeartbeatInterval >= g.SessionTimeout {
		return fmt.Errorf("%[1]sheartbeat.interval.ms must be below %[1]ssession.timeout.ms", prefix)
	}
	return err
}

func notAbove(lowKey string, low time.Duration, highKey string, high time.Duration) error {
	if low > high {
		return fmt.Errorf("%s (%d) must not be above %s (%d)", lowKey, low.Milliseconds(), highKey, high.Milliseconds())
	}
	return nil
}
