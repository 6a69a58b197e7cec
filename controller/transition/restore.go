package transition

import "sazava/internal/metadata"

// restoreLift passes the leader epochs that clients may have seen since a
// backup. If a log shows a still later one, the election passes that too.
const restoreLift = 100_000

// Restored believes nothing of a state from a backup but its replicas. Any of
// them may have fallen behind since, so all must report before one leads.
type Restored struct{}

func (Restored) apply(d *draft) error {
	d.LeaderEpoch, d.fence = d.LeaderEpoch+restoreLift, true
	d.Leader, d.ISR, d.ELR, d.Offline = metadata.NoLeader, nil, nil, nil
	if d.Election == metadata.KafkasElection { // Nothing has run since Kafka stopped, so its word holds.
		d.Election, d.AllMustReport = metadata.AdoptedElection, len(d.LastKnown) == 0
		return nil
	}
	// A sole replica that was last known would resume without a report, perhaps in an epoch that its log has.
	d.LastKnown, d.AllMustReport = nil, true
	return nil
}
