package round

import (
	"sazava/internal/core/layout"
	"sazava/internal/core/reconcile"
	"sazava/internal/metadata"
)

// office is what the controller remembers between rounds. It only saves work.
type office struct {
	// announced is the broker epoch at which this broker last wrote the controller key.
	announced int64
	settled   *metadata.Image
	rebalance bool
}

// govern adds the controller's work to a round, if this broker is the controller.
func (p *Planner) govern(r *Round, own *metadata.Broker) {
	if own == nil || r.image.ControllerID() != own.ID {
		p.office = office{}
		return
	}
	// The oldest registration stays the oldest for as long as it exists.
	fence := layout.Guard{Key: layout.BrokerKey(own.ID), Revision: own.Epoch, Created: true}
	plan := reconcile.Make(reconcile.Input{
		Image: r.image, Settled: p.office.settled, Settings: r.settings, Rebalance: p.office.rebalance,
	})
	if len(plan.Writes) == 0 {
		p.office.settled, p.office.rebalance = r.image, false
	}
	for _, write := range plan.Writes[:roundSize(len(plan.Writes))] {
		r.addWrite(write, nil, fence)
	}
	for _, b := range plan.Admit {
		r.add(admission(b, fence), nil)
	}
	if p.office.announced != own.Epoch {
		p.office.announced = own.Epoch
		announcement := layout.Op{Key: layout.ControllerKey, Value: layout.Signature(own.ID), Lease: own.Lease}
		r.add(layout.Txn{Guards: []layout.Guard{fence}, Ops: []layout.Op{announcement}}, nil)
		r.TookOffice = true
	}
}

// roundSize takes a third of a large plan. Each round plans all that is left,
// so with rounds of a fixed size the cost would grow with the square of the partitions.
func roundSize(planned int) int { return min(planned, max(maxWrites, planned/3)) }

func admission(joining *metadata.Broker, fence layout.Guard) layout.Txn {
	b := *joining
	b.State, b.Loss = metadata.Ready, metadata.LostNothing
	return layout.Txn{
		Guards: []layout.Guard{fence, {Key: layout.BrokerKey(b.ID), Revision: b.Revision}},
		Ops: []layout.Op{
			{Key: layout.BrokerKey(b.ID), Value: layout.Broker(&b), Lease: b.Lease},
			{Key: layout.KnownKey(b.ID), Value: layout.Known(&b, b.Epoch)},
		},
	}
}
