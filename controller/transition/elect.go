package transition

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
)

// ElectPreferred hands the lead to the first replica.
type ElectPreferred struct{}

func (ElectPreferred) apply(d *draft) error {
	switch preferred := d.Replicas[0]; {
	case d.Leader == preferred:
		return kafkaerr.New(kerr.ElectionNotNeeded, "the preferred replica already leads")
	case d.full(preferred):
		return kafkaerr.New(kerr.PreferredLeaderNotAvailable, "the preferred replica, on broker %d, has a full disk", preferred)
	case !d.electPreferred():
		return kafkaerr.New(kerr.PreferredLeaderNotAvailable, "the preferred replica, on broker %d, is not ready and in sync", preferred)
	}
	return nil
}

// ElectUnclean gives an offline partition a leader, even at the cost of committed records.
type ElectUnclean struct{}

func (ElectUnclean) apply(d *draft) error {
	if d.Leader != metadata.NoLeader {
		return kafkaerr.New(kerr.ElectionNotNeeded, "the partition has a leader")
	}
	if !d.electClean() && !d.electBestLog() && !d.electUnclean() {
		return kafkaerr.New(kerr.EligibleLeadersNotAvailable, "no replica is on a broker that is ready")
	}
	return nil
}

func (d *draft) lead(id int32, election metadata.Election) {
	d.Leader, d.Election = id, election
	d.relyOn(id)
}

// firstUsable returns the most preferred usable replica among ids. One that is full comes last: it can only serve reads.
func (d *draft) firstUsable(ids []int32) (int32, bool) {
	lastResort := metadata.NoLeader
	for _, id := range d.Replicas {
		switch {
		case !slices.Contains(ids, id) || !d.usable(id):
		case !d.full(id):
			return id, true
		case lastResort == metadata.NoLeader:
			lastResort = id
		}
	}
	return lastResort, lastResort != metadata.NoLeader
}

func (d *draft) electPreferred() bool {
	preferred := d.Replicas[0]
	if d.Leader == preferred || !slices.Contains(d.ISR, preferred) || !d.usable(preferred) || d.full(preferred) {
		return false
	}
	d.lead(preferred, metadata.CleanElection)
	return true
}

func (d *draft) electClean() bool {
	id, ok := d.firstUsable(d.ISR)
	if !ok {
		if id, ok = d.firstUsable(d.ELR); !ok {
			return false
		}
		d.setISR([]int32{id})
	}
	d.lead(id, metadata.CleanElection)
	return true
}

// electBestLog waits for every replica that may hold the best log. That includes
// any that runs, since one that left the ISR early in a shared crash may have
// kept more than those that left last.
func (d *draft) electBestLog() bool {
	if len(d.ISR)+len(d.ELR) > 0 {
		return false
	}
	reports := d.currentReports()
	for _, id := range d.Replicas {
		runs := d.Image.Broker(id) != nil && !slices.Contains(d.Offline, id)
		awaited := runs || d.AllMustReport || slices.Contains(d.LastKnown, id)
		if awaited && !slices.ContainsFunc(reports, func(r metadata.LogReport) bool { return r.Broker == id }) {
			return false
		}
	}
	if len(reports) == 0 {
		return false
	}
	best := d.bestLog(reports)
	d.LeaderEpoch = max(d.LeaderEpoch, best.LastEpoch)
	d.AllMustReport = false
	d.setISR([]int32{best.Broker})
	d.lead(best.Broker, metadata.BestLogElection)
	return true
}

func (d *draft) electUnclean() bool {
	id, ok := d.firstUsable(d.LastKnown)
	if !ok {
		id, ok = d.firstUsable(d.Replicas)
	}
	if !ok {
		return false
	}
	if reports := d.currentReports(); len(reports) > 0 {
		id = d.bestLog(reports).Broker
	}
	d.restartFrom(id, metadata.UncleanElection)
	return true
}

// restartFrom makes one replica's log the truth, whatever the others hold.
func (d *draft) restartFrom(id int32, election metadata.Election) {
	d.ISR, d.ELR, d.LastKnown, d.AllMustReport = []int32{id}, nil, nil, false
	d.lead(id, election)
}

// currentReports returns, most preferred first, the reports of usable replicas
// that have not restarted since.
func (d *draft) currentReports() []metadata.LogReport {
	var current []metadata.LogReport
	for _, id := range d.Replicas {
		for _, report := range d.Reports {
			if report.Broker == id && d.usable(id) && d.Image.Broker(id).Epoch == report.BrokerEpoch {
				current = append(current, report)
			}
		}
	}
	return current
}

// bestLog lets an outsider's later epoch win only if its log goes on from the
// best last-known one, all of which may have been committed since that epoch
// was abandoned. Once a last-known disk is lost, a log that may go on is enough.
func (d *draft) bestLog(reports []metadata.LogReport) metadata.LogReport {
	reports = reachingDeleted(reports)
	// Of equal logs the first wins, which should be one that has room.
	full := slices.DeleteFunc(slices.Clone(reports), func(r metadata.LogReport) bool { return !d.full(r.Broker) })
	reports = append(slices.DeleteFunc(reports, func(r metadata.LogReport) bool { return d.full(r.Broker) }), full...)
	outsider := func(r metadata.LogReport) bool { return !slices.Contains(d.LastKnown, r.Broker) }
	if known := slices.DeleteFunc(slices.Clone(reports), outsider); len(known) > 0 {
		best := slices.MaxFunc(known, compareLogs)
		reports = slices.DeleteFunc(slices.Clone(reports), func(r metadata.LogReport) bool {
			goesOn := r.EpochStart >= best.EndOffset && (r.PriorEpoch == best.LastEpoch || d.AllMustReport)
			return best.LastEpoch >= 0 && r.LastEpoch > best.LastEpoch && !goesOn
		})
	}
	return slices.MaxFunc(reports, compareLogs)
}

// reachingDeleted drops the logs that end before an emptied one. That has no
// epoch to compare, but only what is committed is ever deleted.
func reachingDeleted(reports []metadata.LogReport) []metadata.LogReport {
	var deleted int64
	for _, r := range reports {
		if r.LastEpoch < 0 {
			deleted = max(deleted, r.EndOffset)
		}
	}
	return slices.DeleteFunc(slices.Clone(reports), func(r metadata.LogReport) bool { return r.EndOffset < deleted })
}

func compareLogs(a, b metadata.LogReport) int {
	return cmp.Or(cmp.Compare(a.LastEpoch, b.LastEpoch), cmp.Compare(a.EndOffset, b.EndOffset))
}
