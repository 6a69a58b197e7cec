package round

import (
	"sazava/controller/keys"
	"sazava/controller/reconcile"
	"sazava/internal/metadata"
)

// controllerState is what the controller remembers between rounds. It only saves work.
type controllerState struct {
	// announced is the broker epoch at which this broker last wrote the controller key.
	announced int64
	settled   *metadata.Image
	rebalance bool
}

// planWrites adds the controller's work to a round, if this broker is the controller.
func (p *Planner) planWrites(r *Round, own *metadata.Broker) {
	if own == nil || r.image.ControllerID() != own.ID {
		p.state = controllerState{}
		return
	}
	// The oldest registration stays the oldest for as long as it exists.
	fence := keys.Guard{Key: keys.BrokerKey(own.ID), Revision: own.Epoch, Created: true}
	plan := reconcile.Make(reconcile.Input{
		Image: r.image, Settled: p.state.settled, Settings: r.settings, Rebalance: p.state.rebalance,
	})
	if len(plan.Writes) == 0 {
		p.state.settled, p.state.rebalance = r.image, false
	}
	for _, write := range plan.Writes[:roundSize(len(plan.Writes))] {
		r.addWrite(write, nil, fence)
	}
	for _, b := range plan.Admit {
		r.add(admission(b, fence), nil)
	}
	if p.state.announced != own.Epoch {
		p.state.announced = own.Epoch
		announcement := keys.Op{Key: keys.ControllerKey, Value: keys.Signature(own.ID), Lease: own.Lease}
		r.add(keys.Txn{Guards: []keys.Guard{fence}, Ops: []keys.Op{announcement}}, nil)
		r.TookOffice = true
	}
}

// roundSize takes a third of a large plan. Each round plans all that is left,
// so with rounds of a fixed size the cost would grow with the square of the partitions.
func roundSize(planned int) int { return min(planned, max(maxWrites, planned/3)) }

func admission(joining *metadata.Broker, fence keys.Guard) keys.Txn {
	b := *joining
	b.State, b.Loss = metadata.Ready, metadata.LostNothing
	return keys.Txn{
		Guards: []keys.Guard{fence, {Key: keys.BrokerKey(b.ID), Revision: b.Revision}},
		Ops: []keys.Op{
			{Key: keys.BrokerKey(b.ID), Value: keys.Broker(&b), Lease: b.Lease},
			{Key: keys.KnownKey(b.ID), Value: keys.Known(&b, b.Epoch)},
		},
	}
}
