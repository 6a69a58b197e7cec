package settings

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
)

// A Change is one operation on a run-time setting.
type Change struct {
	Key   string
	Op    kmsg.IncrementalAlterConfigOp
	Value *string // only a deletion may leave it nil
}

// An Alter returns what a resource's run-time settings become, or an error with
// Kafka's code. It leaves current as it is.
type Alter func(current map[string]string, changes []Change) (map[string]string, error)

// AlterTopic is the Alter of a topic's overrides.
func (s *Server) AlterTopic(current map[string]string, changes []Change) (map[string]string, error) {
	return s.alter(new(Topic).table(), current, changes, s.ValidateTopic)
}

// AlterGroup is the Alter of a group's overrides.
func (s *Server) AlterGroup(current map[string]string, changes []Change) (map[string]string, error) {
	return s.alter(groupTable(s.groupKinds()), current, changes, s.validateGroup)
}

// AlterCluster is the Alter of the cluster's defaults.
func (s *Server) AlterCluster(current map[string]string, changes []Change) (map[string]string, error) {
	return s.alter(new(Server).table(), current, changes, func(next map[string]string) error {
		if err := validateDynamic(next, clusterWide); err != nil {
			return err
		}
		return invalidConfig(s.WithDynamic(next, s.layers.broker).checkTogether())
	})
}

// AlterBroker is the Alter of this broker's own run-time settings.
func (s *Server) AlterBroker(current map[string]string, changes []Change) (map[string]string, error) {
	return s.alter(new(Server).table(), current, changes, func(next map[string]string) error {
		others, err := s.withoutReadvertised(next)
		if err != nil {
			return err
		}
		if err := validateDynamic(others, perBroker); err != nil {
			return err
		}
		changed := s.WithDynamic(s.layers.cluster, next)
		if next[CordonKey] != current[CordonKey] {
			if err := changed.checkCordon(); err != nil {
				return invalidConfig(err)
			}
		}
		return invalidConfig(errors.Join(changed.checkTogether(), changed.checkScopes()))
	})
}

func (s *Server) alter(table []setting, current map[string]string, changes []Change, validate func(map[string]string) error) (map[string]string, error) {
	if key, ok := repeated(changes, func(c Change) string { return c.Key }); ok {
		return nil, kafkaerr.New(kerr.InvalidRequest, "%.200q is changed twice in one request", key)
	}
	next := map[string]string{}
	maps.Copy(next, current)
	for _, change := range changes {
		if err := s.apply(table, next, change); err != nil {
			return nil, err
		}
	}
	if err := validate(next); err != nil {
		return nil, err
	}
	return next, nil
}

func (s *Server) apply(table []setting, configs map[string]string, change Change) error {
	switch {
	case change.Op == kmsg.IncrementalAlterConfigOpDelete:
		delete(configs, change.Key)
	case change.Value == nil:
		return kafkaerr.New(kerr.InvalidRequest, "%.200q is given a null value", change.Key)
	case change.Op == kmsg.IncrementalAlterConfigOpSet:
		configs[change.Key] = *change.Value
	case change.Op == kmsg.IncrementalAlterConfigOpAppend, change.Op == kmsg.IncrementalAlterConfigOpSubtract:
		row, ok := find(table, change.Key)
		if !ok || row.value.kind != kmsg.ConfigTypeList {
			return kafkaerr.New(kerr.InvalidConfig, "%.200q is not a list, so it can only be set or deleted", change.Key)
		}
		text, ok := configs[change.Key]
		if !ok {
			text = s.layers.fallback(row)
		}
		configs[change.Key] = editList(text, change.Op, *change.Value)
	default:
		return kafkaerr.New(kerr.InvalidRequest, "%.200q is given the unknown operation %d", change.Key, change.Op)
	}
	return nil
}

// fallback is the value of a list that is not set at the level being changed.
func (l layers) fallback(row setting) string {
	if given := l.given(row.key); len(given) > 0 {
		return given[0].Value
	}
	if row.def == unset {
		return ""
	}
	return l.inherit(row)
}

func editList(text string, op kmsg.IncrementalAlterConfigOp, operand string) string {
	if op == kmsg.IncrementalAlterConfigOpAppend {
		return strings.Join(distinct(items(text+","+operand)), ",")
	}
	removed := items(operand)
	slices.Sort(removed)
	return strings.Join(slices.DeleteFunc(items(text), func(item string) bool {
		_, found := slices.BinarySearch(removed, item)
		return found
	}), ",")
}
