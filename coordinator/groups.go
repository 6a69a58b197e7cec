package coordinator

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
	"sazava/coordinator/share/members"
	"sazava/coordinator/streams"
)

func (c *Coordinator) newGroupMachine(_, _ int32) *group.Machine {
	return group.New(group.Options{
		Settings: c.options.Settings, Image: c.image, MayDescribe: c.options.MayDescribe, UniqueID: uuid.NewString,
		Kinds:  []group.Kind{streams.Kind{}, members.Kind{}},
		Budget: c.budget, Logger: c.options.Logger,
	})
}

// decideGroup runs an operation on a group's machine. What that saw may be shown if it returns nil.
func (c *Coordinator) decideGroup(ctx context.Context, id string, operation func(*group.Machine) error) error {
	var refusal error
	err := c.groups.Do(ctx, id, func(m *group.Machine, now time.Time) (decision shard.Decision) {
		decision, refusal = m.Decide(now, operation)
		return decision
	})
	return cmp.Or(err, refusal)
}
