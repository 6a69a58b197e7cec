package cli

import (
	"context"
	"errors"
	"fmt"

	"sazava/internal/cli/client"
)

func (s *session) shares() client.Shares { return client.Shares{Client: s.Client} }

type shareGroupDetail struct {
	client.Group
	Type   string         `json:"type"`
	Lag    int64          `json:"lag"`
	Starts []client.Start `json:"offsets"`
}

// lagOf reports whether it is known in every partition that the group has begun, and that is at least one.
func lagOf(starts []client.Start) (lag int64, known bool) {
	begun, missing := false, false
	for _, start := range starts {
		begun, missing = begun || start.Offset != nil, missing || start.Offset != nil && start.Lag == nil
		if start.Lag != nil {
			lag += *start.Lag
		}
	}
	return lag, begun && !missing
}

// shareGroupSummaries leaves out the lag of a group whose offsets cannot be learnt.
func (s *session) shareGroupSummaries(ctx context.Context) ([]groupSummary, error) {
	listed, err := s.shares().Groups(ctx)
	var summaries []groupSummary
	for _, g := range listed {
		summary := groupSummary{Name: g.Group, Type: client.ShareType, State: g.State}
		if starts, err := s.shares().Starts(ctx, g.Group); err == nil {
			if lag, known := lagOf(starts); known {
				summary.Lag = &lag
			}
		}
		summaries = append(summaries, summary)
	}
	return summaries, err
}

func (s *session) describeShareGroup(ctx context.Context, group client.Group) (err error) {
	g := shareGroupDetail{Group: group, Type: client.ShareType}
	if g.Starts, err = s.shares().Starts(ctx, g.Name); err != nil {
		return err
	}
	g.Lag, _ = lagOf(g.Starts)
	assigned := map[client.Partition]int{}
	for _, m := range g.Members {
		for _, p := range m.Assigned {
			assigned[p]++
		}
	}
	return show(s, g, func() {
		s.sayf("Share group %s is %s, with %s and a lag of %d.", g.Name, g.State, plural(len(g.Members), "member"), g.Lag)
		if len(g.Members) > 0 {
			s.sayf("")
			table(s, "MEMBER CLIENT HOST PARTITIONS", g.Members, func(m client.Member) []string {
				return []string{m.ID, m.ClientID, m.Host, number(len(m.Assigned))}
			})
		}
		s.sayf("")
		table(s, "TOPIC PARTITION START LAG MEMBERS", g.Starts, func(p client.Start) []string {
			return []string{p.Topic, number(p.Index), optional(p.Offset), optional(p.Lag), number(assigned[p.Partition])}
		})
	})
}

func (s *session) deleteShareOffsets(ctx context.Context, group string, topics []string, indexes []int32) error {
	if len(indexes) > 0 {
		return errors.New("a share group's offsets are deleted for whole topics: leave out --partition")
	}
	results, err := s.Admin.DeleteShareGroupOffsets(ctx, group, topics...)
	if err != nil {
		return client.Explained(err, "")
	}
	deleted := []string{}
	for _, topic := range topics {
		if failure := results[topic]; failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", topic, client.Explained(failure, "")))
		} else {
			deleted = append(deleted, topic)
		}
	}
	return errors.Join(err, show(s, map[string][]string{"deleted": deleted}, func() {
		s.sayf("Deleted the offsets of share group %s in %s.", group, plural(len(deleted), "topic"))
	}))
}
