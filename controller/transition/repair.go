package transition

import (
	"slices"

	"sazava/internal/metadata"
)

// Repair is the controller bringing a partition in line with the brokers that
// run. Repeating it on its own result changes nothing.
type Repair struct {
	// Rebalance also returns the lead to the preferred replica.
	Rebalance bool
}

func (r Repair) apply(d *draft) error {
	d.Offline = except(d.Offline, d.joining)
	if len(d.Replicas) == 1 && d.joining(d.Replicas[0]) {
		d.resumeSoleReplica()
		return nil
	}
	d.dropLeavers()
	if d.Leader == metadata.NoLeader && !d.electClean() && !d.electBestLog() && d.Unclean {
		d.electUnclean()
	}
	d.finishReassignment()
	if r.Rebalance {
		d.electPreferred()
	}
	return nil
}

func (d *draft) joining(id int32) bool {
	b := d.Image.Broker(id)
	return b != nil && b.State == metadata.Joining
}

// resumeSoleReplica has nobody to compare logs with, so one write does it. The
// new epoch lets consumers notice a lost tail.
func (d *draft) resumeSoleReplica() {
	if b := d.Image.Broker(d.Replicas[0]); d.SoleEpoch != b.Epoch {
		d.SoleEpoch, d.fence = b.Epoch, true
		d.restartFrom(b.ID, metadata.CleanElection)
	}
}

// dropLeavers takes all who are not ready out of the ISR in one go, so that
// brokers that fail together all stay eligible. A stopping leader with no
// successor serves until it is gone.
func (d *draft) dropLeavers() {
	isr := except(d.ISR, func(id int32) bool { return !d.usable(id) })
	if leader := d.Image.Broker(d.Leader); len(isr) == 0 && leader != nil && leader.State == metadata.Stopping {
		isr = []int32{d.Leader}
	}
	d.setISR(isr)
	for _, id := range d.Replicas {
		if d.joining(id) {
			d.distrust(id, d.Image.Broker(id).Loss)
		}
	}
}

// Mentions reports whether a partition counts on what a broker's log holds, or
// bars the broker, so that the broker must go through joining after a loss.
func Mentions(p *metadata.Partition, id int32) bool {
	return slices.Contains(p.ISR, id) || slices.Contains(p.ELR, id) ||
		slices.Contains(p.LastKnown, id) || slices.Contains(p.Offline, id)
}

// AwaitsHandover reports whether Repair has yet to relieve a stopping broker.
func AwaitsHandover(p *metadata.Partition, image *metadata.Image, id int32) bool {
	return slices.Contains(p.ISR, id) &&
		(p.Leader != id || slices.ContainsFunc(p.ISR, func(other int32) bool { return image.Broker(other).IsReady() }))
}
