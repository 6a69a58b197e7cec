package transition

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/internal/metadata"
)

// Proposed is a replica's own request.
type Proposed metadata.Proposal

func (p Proposed) apply(d *draft) error {
	if b := d.Image.Broker(p.Broker); b == nil || b.Epoch != p.BrokerEpoch || b.State == metadata.Joining {
		return kerr.StaleBrokerEpoch
	}
	if !slices.Contains(d.Replicas, p.Broker) {
		return kerr.ReplicaNotAvailable
	}
	d.relyOn(p.Broker)
	switch p.Kind {
	case metadata.ProposeISR:
		return p.replaceISR(d)
	case metadata.ProposeResign:
		return p.resign(d)
	case metadata.ProposeYield:
		return p.yield(d)
	case metadata.ProposeReport:
		return p.report(d)
	case metadata.ProposeRewound:
		p.rewound(d)
	case metadata.ProposeResync:
		p.stepOut(d)
	case metadata.ProposeFull:
		d.Full = union(d.Full, []int32{p.Broker})
	case metadata.ProposeRoom:
		d.Full = without(d.Full, p.Broker)
	case metadata.ProposeOffline:
		if !slices.Contains(d.Offline, p.Broker) {
			d.Offline = union(d.Offline, []int32{p.Broker})
			p.stepOut(d)
		}
	}
	return nil
}

func (p Proposed) replaceISR(d *draft) error {
	switch {
	case d.Leader != p.Broker || d.LeaderEpoch != p.LeaderEpoch:
		return kerr.FencedLeaderEpoch
	case d.PartitionEpoch != p.PartitionEpoch:
		return kerr.InvalidUpdateVersion
	}
	var isr []int32
	for _, m := range p.ISR {
		if !slices.Contains(d.ISR, m.Broker) {
			if !slices.Contains(d.Replicas, m.Broker) || !d.usable(m.Broker) || d.Image.Broker(m.Broker).Epoch != m.BrokerEpoch {
				return kerr.IneligibleReplica
			}
			d.relyOn(m.Broker)
		}
		isr = union(isr, []int32{m.Broker})
	}
	if !slices.Contains(isr, d.Leader) {
		return kerr.InvalidRequest
	}
	// A leader that applies a lower minimum goes on committing without those who leave.
	d.Env.MinISR = min(int32(d.minISR()), max(p.MinISR, 1))
	d.setISR(isr)
	return nil
}

func (p Proposed) resign(d *draft) error {
	if d.Leader != p.Broker || d.LeaderEpoch != p.LeaderEpoch {
		return kerr.FencedLeaderEpoch
	}
	others := without(d.ISR, p.Broker)
	successor, ok := d.firstUsable(others)
	if !ok {
		return kerr.EligibleLeadersNotAvailable
	}
	d.setISR(others)
	d.lead(successor, metadata.CleanElection)
	return nil
}

// report takes any partition epoch, because all replicas report at once.
func (p Proposed) report(d *draft) error {
	if d.LeaderEpoch != p.LeaderEpoch || len(d.ISR)+len(d.ELR) > 0 {
		return kerr.FencedLeaderEpoch
	}
	report := metadata.LogReport{
		Broker: p.Broker, BrokerEpoch: p.BrokerEpoch,
		LastEpoch: p.LastEpoch, EpochStart: p.EpochStart, PriorEpoch: p.PriorEpoch, EndOffset: p.EndOffset,
	}
	if !slices.Contains(d.Reports, report) {
		d.Reports = slices.DeleteFunc(slices.Clone(d.Reports), func(r metadata.LogReport) bool { return r.Broker == p.Broker })
		d.Reports = append(d.Reports, report)
	}
	return nil
}

// stepOut starts a new leader epoch even for a follower, or a fetch that it
// sent before its loss could admit it again.
func (p Proposed) stepOut(d *draft) {
	d.fence = true
	d.distrust(p.Broker, metadata.LostAll)
	if d.Leader == metadata.NoLeader {
		d.electClean()
	}
}

// yield lets a replica give up its log only while another holds every committed record.
func (p Proposed) yield(d *draft) error {
	if p.stepOut(d); d.Leader == metadata.NoLeader || !d.usable(d.Leader) {
		return kerr.EligibleLeadersNotAvailable
	}
	d.relyOn(d.Leader)
	return nil
}

// rewound believes nothing of a state that is older than a log.
func (p Proposed) rewound(d *draft) {
	if p.LastEpoch > d.LeaderEpoch {
		d.LeaderEpoch, d.fence = p.LastEpoch, true
		d.Leader, d.ISR, d.ELR = metadata.NoLeader, nil, nil
		d.LastKnown, d.AllMustReport = d.Replicas, true
	}
}
