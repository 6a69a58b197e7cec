package coordinator

import (
	"context"
	"time"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
)

// SummarizeGroups returns the groups that this broker coordinates. With an error, some may be missing.
func (c *Coordinator) SummarizeGroups(ctx context.Context) ([]group.Summary, error) {
	var summaries []group.Summary
	err := c.groups.Each(ctx, func(m *group.Machine, _ time.Time) shard.Decision {
		summaries = append(summaries, m.Summaries()...)
		return shard.Decision{}
	})
	return summaries, err
}
