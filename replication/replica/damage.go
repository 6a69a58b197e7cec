package replica

import (
	"slices"

	"sazava/internal/metadata"
)

// SetDamaged says whether the log holds a bad batch. The replica serves on until it has a stand-in.
func (r *Replica) SetDamaged(damaged bool) { r.damaged = damaged }

// hasStandIn reports whether another replica leads, or could with every committed record.
func (r *Replica) hasStandIn() bool {
	if r.state.Leader != r.self {
		return r.state.Leader != metadata.NoLeader && r.cluster.Broker(r.state.Leader).IsReady()
	}
	ready := func(id int32) bool { return id != r.self && r.cluster.Broker(id).IsReady() }
	return slices.ContainsFunc(r.state.ISR, ready) || slices.ContainsFunc(r.state.ELR, ready)
}

// Interrupt takes the replica out of service, since its log is of no use until it is mended.
func (r *Replica) Interrupt() {
	r.mending = true
	r.LoseRecords()
}

// Mending reports that the driver must mend the log, and call Mended.
func (r *Replica) Mending() bool { return r.mending && r.health != failed }

// Mended steps out once more: the replica may have been admitted again before it heard that it could yield.
func (r *Replica) Mended() {
	r.damaged, r.mending = false, false
	r.LoseRecords()
}

// StallElection notes that the disk has kept the replica from leading in the given epoch for too long.
func (r *Replica) StallElection(epoch int32) { r.stalledEpoch = epoch }
