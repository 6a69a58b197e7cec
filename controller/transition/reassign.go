package transition

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/controller/placement"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// Reassign moves a partition to Target: it grows first, and shrinks once the new replicas are in sync.
type Reassign struct {
	Target []int32
	// KeepFactor refuses a Target of another size than the partition is to have now.
	KeepFactor bool
}

func (r Reassign) apply(d *draft) error {
	if err := placement.CheckMove(d.Image, d.Replicas, r.Target); err != nil {
		return err
	}
	if factor := len(Target(&d.Partition)); r.KeepFactor && factor != len(r.Target) {
		return kafkaerr.New(kerr.InvalidReplicationFactor, "the request forbids changing the replication factor from %d to %d", factor, len(r.Target))
	}
	return d.reassign(r.Target, 0)
}

func (d *draft) reassign(target []int32, rate int64) error {
	d.dropPlan()
	d.Adding = without(target, without(d.Replicas, d.Adding...)...)
	d.Removing = without(d.Replicas, target...)
	d.Replicas = union(target, d.Removing)
	if len(d.Adding) > 0 {
		d.MoveRate = rate
	}
	d.finishReassignment()
	return nil
}

// CancelReassignment drops the replicas that were being added.
type CancelReassignment struct{}

func (CancelReassignment) apply(d *draft) error {
	if d.Planned != nil {
		d.dropPlan()
		return nil
	}
	if !d.IsReassigning() {
		return kafkaerr.New(kerr.NoReassignmentInProgress, "the partition is not being reassigned")
	}
	holders := union(d.ISR, d.ELR)
	if len(holders) == 0 {
		holders = d.LastKnown
	}
	if len(holders) > 0 && len(without(holders, d.Adding...)) == 0 && !d.Unclean {
		return kafkaerr.New(kerr.InvalidReplicaAssignment,
			"only the new replicas %v are sure to have all committed records, and unclean.leader.election.enable is off", d.Adding)
	}
	d.endReassignment(d.Adding)
	return nil
}

func (d *draft) finishReassignment() {
	if !d.IsReassigning() || len(without(d.Adding, d.ISR...)) > 0 {
		return
	}
	target, isr := metadata.Partition{Replicas: Target(&d.Partition)}, without(d.ISR, d.Removing...)
	// With fewer replicas than before, no live copy may go while one that stays is dead or behind.
	if len(target.Replicas) < d.Factor() && len(except(isr, func(id int32) bool { return !d.usable(id) })) < len(target.Replicas) {
		return
	}
	if _, ok := d.firstUsable(isr); ok && len(isr) >= target.MinISR(d.Env.MinISR, d.Image.Level()) {
		d.endReassignment(d.Removing)
	}
}

func (d *draft) endReassignment(dropped []int32) {
	d.Adding, d.Removing, d.MoveRate = nil, nil, 0
	if len(dropped) == 0 {
		return
	}
	d.fence = true
	for _, ids := range []*[]int32{&d.Replicas, &d.ISR, &d.ELR, &d.LastKnown, &d.Offline} {
		*ids = without(*ids, dropped...)
	}
	d.setISR(d.ISR)
	if d.Leader == metadata.NoLeader {
		d.electClean()
	}
}

// Target returns the replicas that a partition has once any reassignment is over.
func Target(p *metadata.Partition) []int32 { return without(p.Replicas, p.Removing...) }
