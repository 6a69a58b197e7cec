package replicaset

import (
	"slices"

	"sazava/internal/metadata"
)

// standAside says for a replica that has no room for its log what one with a log says for itself.
// The replica takes the mark off once it is open.
func (s *Set) standAside(t *task, empty bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	local := s.wanting(t)
	if local == nil || s.standingAside[t.name] {
		return
	}
	name, state := t.name, local.stored.Partitions[t.name.Partition]
	kind, owed := s.owedWithoutLog(state, empty)
	if !owed {
		return
	}
	s.standingAside[name] = true
	s.host.Propose(metadata.Proposal{
		Kind: kind, Topic: name.Topic, TopicID: local.stored.ID, Partition: name.Partition,
		Broker: s.host.NodeID, BrokerEpoch: s.BrokerEpoch(), LeaderEpoch: state.LeaderEpoch, PartitionEpoch: state.PartitionEpoch,
		LastEpoch: -1, PriorEpoch: -1,
	}, func(metadata.Outcome) {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.standingAside, name)
	})
}

// owedWithoutLog keeps the other replicas from waiting for one whose log cannot be opened.
// Unless that is known to be empty, it may hold the only copy of some records, and they must wait.
func (s *Set) owedWithoutLog(state *metadata.Partition, empty bool) (metadata.ProposalKind, bool) {
	self := s.host.NodeID
	stands := len(state.ISR)+len(state.ELR) == 0
	switch {
	case len(state.Replicas) == 1:
		return 0, false
	case !slices.Contains(state.Full, self) && (stands || slices.Contains(state.ISR, self)):
		return metadata.ProposeFull, true
	case !empty:
		return 0, false
	case state.Leader == self:
		// Nobody can fetch from this leader, so nobody would ever join the ISR and relieve it.
		return metadata.ProposeResync, slices.ContainsFunc(state.Replicas, func(id int32) bool {
			return s.Broker(id).IsReady() && !slices.Contains(state.Full, id)
		})
	case !stands:
		return 0, false
	case slices.Contains(state.LastKnown, self) && !state.AllMustReport:
		// It may have had a log once, and lost more than a tail.
		return metadata.ProposeResync, true
	}
	return metadata.ProposeReport, !slices.ContainsFunc(state.Reports, func(r metadata.LogReport) bool {
		return r.Broker == self && r.BrokerEpoch == s.BrokerEpoch()
	})
}
