package coordinator

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
)

func (c *Coordinator) newGroupMachine(_, _ int32) *group.Machine {
	return group.New(group.Options{
		Settings: c.options.Settings, Image: c.image, MayDescribe: c.options.MayDescribe, UniqueID: randomUUID,
		Budget: c.budget, Logger: c.options.Logger,
	})
}

// randomUUID has the shape of the member ids that Kafka makes, which tools cut to length.
func randomUUID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // never fails
	return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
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
