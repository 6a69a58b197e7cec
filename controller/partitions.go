package controller

import (
	"context"

	"sazava/controller/internal/topics"
	"sazava/controller/round"
	"sazava/controller/transition"
	"sazava/internal/metadata"
)

// Propose asks for a change to a partition, and never blocks. done runs once, on
// another goroutine, when the outcome is certain: never, if Close comes first.
func (c *Controller) Propose(p metadata.Proposal, done func(metadata.Outcome)) {
	c.writer.Submit(round.Proposal(p, done))
}

// ElectLeaders returns the lead to preferred replicas or, if unclean, gives
// offline partitions any leader. It returns an error, or nil, for each partition.
func (c *Controller) ElectLeaders(ctx context.Context, partitions []metadata.TopicPartition, unclean bool) []error {
	var change transition.Change = transition.ElectPreferred{}
	if unclean {
		change = transition.ElectUnclean{}
	}
	requests := make([]round.Request, len(partitions))
	for i, partition := range partitions {
		requests[i] = round.Request{TopicPartition: partition, Change: change}
	}
	return c.changePartitions(ctx, requests)
}

// AlterReassignments starts, redirects or cancels moves. It returns an error, or nil, for each.
func (c *Controller) AlterReassignments(ctx context.Context, moves []metadata.Reassignment) []error {
	requests := make([]round.Request, len(moves))
	for i, move := range moves {
		requests[i] = round.Request{TopicPartition: move.TopicPartition, Change: transition.CancelReassignment{}}
		if move.Replicas != nil && move.Batch > 0 {
			requests[i].Change = transition.Plan{Target: move.Replicas, Rate: max(move.Rate, 0), Batch: move.Batch}
		} else if move.Replicas != nil {
			requests[i].Change = transition.Reassign{Target: move.Replicas, KeepFactor: move.KeepFactor}
		}
	}
	return c.changePartitions(ctx, requests)
}

func (c *Controller) changePartitions(ctx context.Context, requests []round.Request) []error {
	defer c.showResult(ctx)
	type answer struct {
		index int
		err   error
	}
	answers := make(chan answer, len(requests))
	errs, answered := make([]error, len(requests)), make([]bool, len(requests))
	err := c.changeEtcd(ctx, func(ctx context.Context) error {
		image := c.Latest()
		var known []round.Request
		for i, request := range requests {
			request.Done = func(_ *metadata.Partition, err error) { answers <- answer{i, err} }
			if topic := image.Topic(request.Topic); topic != nil {
				request.TopicID = topic.ID
				known = append(known, request)
			} else {
				request.Done(nil, topics.Unknown(request.Topic))
			}
		}
		c.writer.Submit(known...)
		for range requests {
			select {
			case a := <-answers:
				errs[a.index], answered[a.index] = a.err, true
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	for i := range errs {
		if !answered[i] {
			errs[i] = err
		}
	}
	return errs
}
