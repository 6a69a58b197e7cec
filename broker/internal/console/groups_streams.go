package console

import (
	"context"

	"sazava/broker/internal/console/diagnosis"
	"sazava/internal/streamsadmin"
)

func (s *session) describeStreams(ctx context.Context, g *group) {
	d, err := streamsadmin.Describe(ctx, s.client, g.Coordinator, g.Group)
	if g.err = err; err != nil {
		return
	}
	g.seen.State, g.seen.Epoch, g.assignor, g.internal = d.State, d.Epoch, d.Assignor(), d.InternalTopics()
	for _, m := range d.Members {
		g.addMember(diagnosis.Member{
			ID: m.MemberID, Client: m.ClientID, Host: m.ClientHost, Topics: d.Inputs(),
			Active: streamsadmin.TaskNames(m.Assignment.ActiveTasks), Standby: streamsadmin.TaskNames(m.Assignment.StandbyTasks),
		}, m.InstanceID, d.Partitions(m.Assignment.ActiveTasks), d.Partitions(m.TargetAssignment.ActiveTasks))
	}
}
