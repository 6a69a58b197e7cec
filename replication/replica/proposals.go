package replica

import (
	"slices"
	"time"

	"sazava/internal/metadata"
)

// retryDelay spaces proposals that change nothing. A new state ends it early.
const retryDelay = 200 * time.Millisecond

// NextProposal returns what to ask of the controller, if anything, and takes it
// to be asked until Resolve. The driver adds the partition's name and, where
// the kind needs it, the log's position.
func (r *Replica) NextProposal(brokerEpoch int64, now time.Time) (metadata.Proposal, bool) {
	if r.proposal != nil || !r.retryAt.IsZero() || r.storedEpoch < 0 || r.state.PartitionEpoch != r.storedEpoch {
		return metadata.Proposal{}, false
	}
	kind, needed := r.need(brokerEpoch, now)
	if !needed {
		return metadata.Proposal{}, false
	}
	r.proposal = &metadata.Proposal{
		Kind: kind, Broker: r.self, BrokerEpoch: brokerEpoch,
		LeaderEpoch: r.state.LeaderEpoch, PartitionEpoch: r.state.PartitionEpoch,
	}
	if kind == metadata.ProposeISR {
		r.proposal.ISR, r.proposal.MinISR = r.wantedISR(brokerEpoch, now), r.minISR()
	}
	return *r.proposal, true
}

func (r *Replica) need(brokerEpoch int64, now time.Time) (metadata.ProposalKind, bool) {
	switch {
	case r.health == failed:
		return metadata.ProposeOffline, !slices.Contains(r.state.Offline, r.self)
	case r.rewound():
		return metadata.ProposeRewound, true
	case r.health == lostRecords:
		return metadata.ProposeResync, true
	case r.owesFull():
		return metadata.ProposeFull, true
	case r.owesRoom():
		return metadata.ProposeRoom, true
	case r.mending:
		return 0, false
	case r.damaged && r.hasStandIn():
		return metadata.ProposeYield, true
	case r.Elected() && r.stalledEpoch == r.state.LeaderEpoch:
		return metadata.ProposeResign, len(r.state.ISR) > 1
	case r.term == nil:
		return metadata.ProposeReport, r.owesReport(brokerEpoch)
	case r.term.stalled:
		return metadata.ProposeResign, true
	}
	for i := range r.term.followers {
		if f := &r.term.followers[i]; r.belongs(f, now) != f.inSync {
			return metadata.ProposeISR, true
		}
	}
	return 0, false
}

// Stands reports whether the replica is a candidate in an election of the best log.
func (r *Replica) Stands() bool {
	s := r.state
	return s.Leader == metadata.NoLeader && len(s.ISR) == 0 && len(s.ELR) == 0 && r.storedEpoch >= 0 && r.active()
}

func (r *Replica) owesReport(brokerEpoch int64) bool {
	return r.Stands() &&
		!slices.ContainsFunc(r.state.Reports, func(report metadata.LogReport) bool {
			return report.Broker == r.self && report.BrokerEpoch == brokerEpoch
		})
}

func (r *Replica) belongs(f *follower, now time.Time) bool {
	if f.inSync {
		return !r.lagging(f, now)
	}
	return r.admissible(f, now)
}

func (r *Replica) wantedISR(brokerEpoch int64, now time.Time) []metadata.Member {
	var members []metadata.Member
	for _, id := range r.state.Replicas {
		if id == r.self {
			members = append(members, metadata.Member{Broker: id, BrokerEpoch: brokerEpoch})
		} else if f := r.follower(id); r.belongs(f, now) {
			members = append(members, metadata.Member{Broker: id, BrokerEpoch: f.brokerEpoch})
		}
	}
	return members
}

// proposes reports whether a write that may yet commit puts the broker in the ISR.
func (r *Replica) proposes(broker int32) bool {
	return r.proposal != nil && r.proposal.LeaderEpoch == r.state.LeaderEpoch &&
		slices.ContainsFunc(r.proposal.ISR, func(m metadata.Member) bool { return m.Broker == broker })
}

// Resolve ends the proposal that is out. Ask Elected afterwards.
func (r *Replica) Resolve(outcome metadata.Outcome, now time.Time) {
	proposal, stored := r.proposal, outcome.State
	r.proposal = nil
	if outcome.Accepted && proposal.Kind == metadata.ProposeResync && r.health == lostRecords {
		r.health = healthy
	}
	if outcome.Accepted && proposal.Kind == metadata.ProposeYield {
		r.mending, r.term = true, nil
	}
	switch {
	case stored == nil:
		r.Retire()
	case stored.LeaderEpoch == r.state.LeaderEpoch:
		r.Apply(stored, now)
	case stored.PartitionEpoch > r.storedEpoch:
		r.storedEpoch, r.term = stored.PartitionEpoch, nil
	}
	if r.storedEpoch == proposal.PartitionEpoch {
		r.retryAt = now.Add(retryDelay)
	}
	if r.term != nil && proposal.Kind == metadata.ProposeResign {
		r.term.stalled = false
	}
	r.advance()
}
