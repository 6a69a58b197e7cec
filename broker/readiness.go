package broker

import (
	"context"
	"errors"
	"strings"
	"time"

	"sazava/broker/internal/api"
	"sazava/controller/registration"
	"sazava/internal/health"
)

const stopCheckTimeout = 5 * time.Second

// membership returns why the node is no working member of its cluster, or nil.
func (b *Broker) membership(ctx context.Context) error {
	switch err := b.checkServing(); {
	case err != nil:
		return err
	case !b.static.IsBroker:
		return health.Check(ctx, b.static)
	case !b.image().Broker(b.static.NodeID).IsReady():
		return errors.New("the broker is not a ready member of its cluster")
	}
	return nil
}

// readiness also waits until the broker has caught up once since its start, so that a roll can wait on it.
func (b *Broker) readiness(ctx context.Context) error {
	if err := b.membership(ctx); err != nil || !b.static.IsBroker || b.monitor.caughtUp.Load() {
		return err
	}
	if behind := registration.CatchingUp(b.image(), b.static.NodeID); len(behind) > 0 {
		return errors.New(b.public(behind, "the broker is still catching up")[0])
	}
	b.monitor.caughtUp.Store(true)
	return nil
}

// stoppable returns what the node's stop costs, or why it should wait.
func (b *Broker) stoppable(ctx context.Context) (costs []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, stopCheckTimeout)
	defer cancel()
	if err := b.membership(ctx); err != nil {
		return nil, err
	}
	if !b.static.IsBroker {
		quorum, err := b.etcd.Members(ctx)
		if quorum.NeedsAll(b.static.NodeID) {
			costs = []string{api.NoQuorumCost}
		}
		return costs, errors.Join(err, quorum.CheckStop(b.static.NodeID))
	}
	verdict := b.api.MayStop(ctx, b.static.NodeID)
	if len(verdict.Obstacles) > 0 {
		return nil, errors.New(strings.Join(b.public(verdict.Obstacles, "a replica or a voter has yet to catch up: `sazava cluster may-stop` says which"), "\n"))
	}
	return b.public(verdict.Costs, "some partitions or the quorum cannot do without it: `sazava cluster may-stop` says which"), nil
}

// public keeps the names of topics from callers who have not logged in.
func (b *Broker) public(lines []string, instead string) []string {
	if len(lines) == 0 || b.namesInMetrics() {
		return lines
	}
	return []string{instead}
}

func (b *Broker) checkServing() error {
	if !b.troubles.Serving.Load() {
		return errors.New("the node is starting or stopping")
	}
	return nil
}
