package console

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"net/url"

	"github.com/twmb/franz-go/pkg/kadm"
)

// A resetPlan is shown first, and then comes back to be carried out, so that what was confirmed is what happens.
type resetPlan struct {
	Group string      `json:"group"`
	Topic string      `json:"topic"`
	Moves []resetMove `json:"moves"`
}

type resetMove struct {
	Partition int32 `json:"partition"`
	From      int64 `json:"from"`
	To        int64 `json:"to"`
}

// planReset moves the query's group to the place that the rest of it chooses.
func (s *session) planReset(ctx context.Context, query url.Values) (resetPlan, error) {
	plan := resetPlan{Group: query.Get("group"), Topic: query.Get("topic")}
	listed, err := s.findGroup(ctx, plan.Group)
	if err != nil {
		return plan, err
	}
	chosen, err := s.choose(ctx, query, math.MaxInt)
	if err != nil {
		return plan, err
	}
	g := s.describeGroups(ctx, []kadm.ListedGroup{listed})[0]
	if g.err != nil {
		return plan, g.err
	}
	starts, ends := s.offsets(ctx, chosen.partitions, logStart()), s.offsets(ctx, chosen.partitions, highWatermark())
	for i, p := range chosen.partitions {
		w := newWindow(p.Partition, starts.of(p), ends.of(p), chosen.places[i])
		if w.end == unknown || chosen.unanswered > 0 {
			return plan, refuse(http.StatusServiceUnavailable, "a leader of %q did not answer, so its offsets are not known", p.Topic)
		}
		plan.Moves = append(plan.Moves, resetMove{p.Partition, g.committed.of(p), w.from})
	}
	return plan, nil
}

// reset relies on the coordinator to refuse a group that has members.
func (s *session) reset(ctx context.Context, plan resetPlan) (done, error) {
	listed, err := s.findGroup(ctx, plan.Group)
	if err != nil {
		return done{}, err
	}
	var offsets kadm.Offsets
	for _, move := range plan.Moves {
		offsets.AddOffset(plan.Topic, move.Partition, move.To, -1)
	}
	if listed.GroupType == shareType {
		results, failed := s.admin.AlterShareGroupOffsets(ctx, plan.Group, offsets)
		err = cmp.Or(failed, results.Error())
	} else {
		results, failed := s.admin.CommitOffsets(ctx, plan.Group, offsets)
		err = cmp.Or(failed, results.Error())
	}
	if err != nil {
		return done{}, fmt.Errorf("group %q: %w", plan.Group, err)
	}
	return done{}, nil
}
