package transition

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/placement"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// Plan is Reassign under a throttle, that waits for Begin. One that copies nothing, or redirects a move, begins at once.
type Plan struct {
	Target []int32
	// From, unless nil, is what the planner took the partition's Intended replicas to be.
	From  []int32
	Rate  int64
	Batch int32
}

func (p Plan) apply(d *draft) error {
	if d.Image.Level() < metadata.Level2 {
		return kafkaerr.New(kerr.UnsupportedVersion, "the controller takes plans once every node runs this release")
	}
	if p.From != nil && !slices.Equal(p.From, Intended(&d.Partition)) {
		return kafkaerr.New(kerr.ReassignmentInProgress, "the partition has been moved since the plan was made")
	}
	if err := placement.CheckMove(d.Image, d.Replicas, p.Target); err != nil {
		return err
	}
	if d.IsReassigning() || len(without(p.Target, d.Replicas...)) == 0 {
		return d.reassign(p.Target, p.Rate)
	}
	d.Planned, d.MoveRate, d.MoveBatch = p.Target, p.Rate, max(p.Batch, 1)
	return nil
}

// Begin starts a planned move. It drops one whose brokers have been unregistered or cordoned since.
type Begin struct{}

func (Begin) apply(d *draft) error {
	if d.Planned == nil {
		return nil
	}
	if placement.CheckMove(d.Image, d.Replicas, d.Planned) == nil {
		return d.reassign(d.Planned, d.MoveRate)
	}
	d.dropPlan()
	return nil
}

func (d *draft) dropPlan() { d.Planned, d.MoveRate, d.MoveBatch = nil, 0, 0 }

// Intended returns the replicas that a partition has once any move is over, planned or under way.
func Intended(p *metadata.Partition) []int32 {
	if p.Planned != nil {
		return p.Planned
	}
	return Target(p)
}

// AsBegun returns a partition as clients are told of its move: a planned one has begun, and has copied nothing yet.
func AsBegun(p *metadata.Partition) *metadata.Partition {
	if p.Planned == nil {
		return p
	}
	removing := without(p.Replicas, p.Planned...)
	return &metadata.Partition{Replicas: union(p.Planned, removing), Adding: without(p.Planned, p.Replicas...), Removing: removing}
}
