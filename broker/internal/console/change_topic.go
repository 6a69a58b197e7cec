package console

import (
	"cmp"
	"context"
	"net/http"

	"github.com/twmb/franz-go/pkg/kadm"

	"sazava/internal/metadata"
)

type topicOrder struct {
	Name string `json:"name"`
	// Partitions and Replicas are 0 for the cluster's default, or for no change.
	Partitions int32 `json:"partitions"`
	Replicas   int16 `json:"replicas"`
	// Settings has null for one that goes back to its default.
	Settings map[string]*string `json:"settings"`
}

type done struct{}

func (s *session) createTopic(ctx context.Context, order topicOrder) (done, error) {
	created, err := s.admin.CreateTopic(ctx, cmp.Or(order.Partitions, -1), cmp.Or(order.Replicas, -1), order.Settings, order.Name)
	return done{}, explained(err, created.ErrMessage)
}

// alterTopic checks both changes before it makes either.
func (s *session) alterTopic(ctx context.Context, order topicOrder) (done, error) {
	var changes []kadm.AlterConfig
	for key, value := range order.Settings {
		change := kadm.AlterConfig{Name: key, Value: value}
		if value == nil {
			change.Op = kadm.DeleteConfig
		}
		changes = append(changes, change)
	}
	if order.Partitions != 0 {
		checked, err := s.admin.ValidateUpdatePartitions(ctx, int(order.Partitions), order.Name)
		if err = cmp.Or(err, explained(checked[order.Name].Err, checked[order.Name].ErrMessage)); err != nil {
			return done{}, err
		}
	}
	if len(changes) > 0 {
		altered, err := s.admin.AlterTopicConfigs(ctx, changes, order.Name)
		for _, result := range altered {
			err = cmp.Or(err, explained(result.Err, result.ErrMessage))
		}
		if err != nil {
			return done{}, err
		}
	}
	if order.Partitions == 0 {
		return done{}, nil
	}
	grown, err := s.admin.UpdatePartitions(ctx, int(order.Partitions), order.Name)
	return done{}, cmp.Or(err, explained(grown[order.Name].Err, grown[order.Name].ErrMessage))
}

func (s *session) deleteTopic(ctx context.Context, order topicOrder) (done, error) {
	if metadata.IsInternal(order.Name) {
		return done{}, refuse(http.StatusBadRequest, "topic %q is the broker's own, and the console does not delete it", order.Name)
	}
	deleted, err := s.admin.DeleteTopic(ctx, order.Name)
	return done{}, explained(err, deleted.ErrMessage)
}
