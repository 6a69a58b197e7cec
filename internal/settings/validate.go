package settings

import (
	"errors"
	"fmt"
	"maps"
	"math"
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
	return invalidConfig(errors.Join(topic.checkLags(""), topic.checkTier(s.Tier.Enable)))
}

func (s *Server) validateGroup(configs map[string]string) error {
	kinds := s.groupKinds()
	if err := parseAll("group", groupTable(kinds), configs); err != nil {
		return err
	}
	return invalidConfig(s.checkGroupKinds(kinds, ""))
}

func parseAll(resource string, table []setting, configs map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(configs)) {
		row, ok := find(table, key)
		if !ok {
			return unknownKey(resource, table, key)
		}
		if err := row.parseStored(configs[key]); err != nil {
			return invalidConfig(err)
		}
	}
	return nil
}

// parseStored is parse for a value that every broker will keep in memory.
func (s setting) parseStored(text string) error {
	if len(text) > math.MaxInt16 {
		return fmt.Errorf("%s is %d bytes long, and the limit is %d", s.key, len(text), math.MaxInt16)
	}
	return s.parse(text)
}

// validateDynamic checks broker settings that are to be stored at a scope.
// Kafka answers most faults in these with INVALID_REQUEST.
func validateDynamic(configs map[string]string, at scope) error {
	table := new(Server).table()
	for _, key := range slices.Sorted(maps.Keys(configs)) {
		row, ok := find(table, key)
		scoped, _, isScoped := findScoped(key)
		switch {
		case isScoped && (!isStoreKey(key) || at != perBroker):
			return kafkaerr.New(kerr.InvalidRequest, "of a listener's settings, only one broker's key and trust stores can change at run time, and not %.200q", key)
		case isScoped:
			row = scoped
		case isStoreKey(listenerPrefix + "any." + key):
			return kafkaerr.New(kerr.InvalidRequest, "at run time a store is set for one listener, as %sNAME.%.200s", listenerPrefix, key)
		case !ok:
			return unknownKey("broker", table, key)
		case key == CordonKey && at != perBroker:
			return kafkaerr.New(kerr.InvalidRequest, "%s is set on one broker, not for the cluster", key)
		case row.scope == static:
			return kafkaerr.New(kerr.InvalidRequest, "%s is read at start-up and cannot change at run time", key)
		case row.scope < at:
			return kafkaerr.New(kerr.InvalidConfig, "%s must be the same on every broker: set the cluster default", key)
		}
		if err := row.parseStored(configs[key]); err != nil {
			return kafkaerr.Wrap(kerr.InvalidRequest, err)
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

// checkLags names the two settings with prefix, since brokers have them too.
func (t *Topic) checkLags(prefix string) error {
	if t.MinCompactionLagMs > t.MaxCompactionLagMs {
		return fmt.Errorf("%[1]smin.compaction.lag.ms (%[2]d) must not be above %[1]smax.compaction.lag.ms (%[3]d)", prefix, t.MinCompactionLagMs, t.MaxCompactionLagMs)
	}
	return nil
}

// checkTogether finds values that are each valid but contradict one another.
func (s *Server) checkTogether() error {
	return errors.Join(
		s.checkACLs(),
		s.Tier.check(),
		s.topic.checkLags("log.cleaner."),
		s.checkGroupKinds(s.groupKinds(), "group."),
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
