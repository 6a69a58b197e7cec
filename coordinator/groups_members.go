package coordinator

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
)

// JoinGroup returns once the group's next generation has started, or ctx has ended.
func (c *Coordinator) JoinGroup(ctx context.Context, client group.Client, req *kmsg.JoinGroupRequest) *kmsg.JoinGroupResponse {
	resp, err := awaitReply(ctx, c, req.Group, func(m *group.Machine, reply func(*kmsg.JoinGroupResponse)) error {
		return m.Join(client, req, reply)
	})
	switch {
	case errors.Is(err, kerr.GroupMaxSizeReached):
		return group.JoinRefusal("", err) // the id is no longer the member's
	case err != nil:
		return group.JoinRefusal(req.MemberID, err)
	}
	return resp
}

// SyncGroup returns once the group's leader has sent the assignment, or ctx has ended.
func (c *Coordinator) SyncGroup(ctx context.Context, req *kmsg.SyncGroupRequest) *kmsg.SyncGroupResponse {
	resp, err := awaitReply(ctx, c, req.Group, func(m *group.Machine, reply func(*kmsg.SyncGroupResponse)) error {
		return m.Sync(req, reply)
	})
	if errors.Is(err, kerr.CoordinatorLoadInProgress) {
		// Clients do not expect that code here, and the new coordinator may not know the generation.
		err = kerr.RebalanceInProgress
	}
	if err != nil {
		return group.SyncRefusal(err)
	}
	return resp
}

// awaitReply runs an operation that may park its reply in the machine.
func awaitReply[R any](ctx context.Context, c *Coordinator, id string, operation func(*group.Machine, func(*R)) error) (*R, error) {
	answer := make(chan *R, 1)
	err := c.decideGroup(ctx, id, func(m *group.Machine) error {
		return operation(m, func(resp *R) { answer <- resp })
	})
	if err != nil {
		return nil, err
	}
	select {
	case resp := <-answer:
		return resp, nil
	case <-ctx.Done():
		return nil, kerr.NotCoordinator
	}
}

// Heartbeat keeps a classic member's session alive.
func (c *Coordinator) Heartbeat(ctx context.Context, id string, who group.Identity) error {
	var rejoin bool
	err := c.decideGroup(ctx, id, func(m *group.Machine) (err error) {
		rejoin, err = m.Heartbeat(id, who)
		return err
	})
	switch {
	case errors.Is(err, kerr.CoordinatorLoadInProgress):
		// The Java client takes that code for fatal, and sessions start afresh after a load.
		return nil
	case err == nil && rejoin:
		return kerr.RebalanceInProgress
	}
	return group.MembershipError(err)
}

// LeaveGroup removes members, and returns an error for each.
func (c *Coordinator) LeaveGroup(ctx context.Context, id string, members []kmsg.LeaveGroupRequestMember) (errs []error, err error) {
	err = c.decideGroup(ctx, id, func(m *group.Machine) (err error) {
		errs, err = m.Leave(id, members)
		return err
	})
	if err != nil {
		return nil, group.MembershipError(err)
	}
	return errs, nil
}

// ConsumerGroupHeartbeat serves a member that uses the protocol of KIP-848.
func (c *Coordinator) ConsumerGroupHeartbeat(ctx context.Context, client group.Client, req *kmsg.ConsumerGroupHeartbeatRequest) (resp *kmsg.ConsumerGroupHeartbeatResponse, err error) {
	err = c.decideGroup(ctx, req.Group, func(m *group.Machine) (err error) {
		resp, err = m.ConsumerHeartbeat(client, req)
		return err
	})
	if err != nil {
		return nil, group.MembershipError(err)
	}
	return resp, nil
}
