package coordinator

import (
	"cmp"
	"context"
	"maps"
	"time"

	"sazava/coordinator/group"
	"sazava/coordinator/group/assignor"
	"sazava/coordinator/shard"
	"sazava/coordinator/share/members"
	"sazava/internal/extension"
)

// SummarizeGroups returns the groups that this broker coordinates. With an error, some may be missing.
func (c *Coordinator) SummarizeGroups(ctx context.Context) ([]group.Summary, error) {
	var summaries []group.Summary
	shared := map[int]assignor.Set{}
	err := c.groups.Each(ctx, func(m *group.Machine, _ time.Time) shard.Decision {
		for _, summary := range m.Summaries() {
			if partitions := members.Initialized(m, summary.ID); len(partitions) > 0 {
				shared[len(summaries)] = partitions
			}
			summaries = append(summaries, summary)
		}
		return shard.Decision{}
	})
	return summaries, cmp.Or(c.addSharePositions(ctx, summaries, shared), err)
}

// GroupHistories returns those of the wanted groups that this broker coordinates. With an error, some may be missing.
func (c *Coordinator) GroupHistories(ctx context.Context, wanted []string) (map[string]extension.GroupHistory, error) {
	histories := map[string]extension.GroupHistory{}
	err := c.groups.Each(ctx, func(m *group.Machine, now time.Time) shard.Decision {
		maps.Copy(histories, m.Histories(wanted, now))
		return shard.Decision{}
	})
	return histories, err
}
