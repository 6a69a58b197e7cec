package streams

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sazava/coordinator/streams/record"
	"sazava/coordinator/streams/sticky"
)

// retarget raises the group's epoch if anything that the assignor reads has changed, and runs
// the assignor if the targets are behind and need not wait. Members that join in a crowd thus share one run.
func (s *step) retarget() {
	g := s.group
	next := record.Group{Epoch: g.Epoch + 1, TopicsHash: s.plan.topicsHash, Validated: record.NotValidated, Settings: s.assignmentSettings()}
	if s.plan.isReady() {
		next.Validated = s.plan.Epoch
	}
	memberChanged := s.before == nil || s.before.ProcessID != s.member.ProcessID || !maps.Equal(s.before.Tags, s.member.Tags)
	if memberChanged || next.TopicsHash != g.TopicsHash || next.Validated != g.Validated || !maps.Equal(next.Settings, g.Settings) {
		s.epoch = next.Epoch
		g.write(s.m, record.KindGroup, "", next.Encode())
	}
	// A negative rest means that the last coordinator's clock was ahead.
	now := s.m.Now()
	rested := now.UnixMilli() - g.targetEpoch.ComputedAt
	switch {
	case s.epoch <= s.targetEpoch:
	case len(g.members) == 0 && s.config.InitialRebalanceDelay > 0 || now.Before(g.gatherUntil):
		s.delay = "Assignment waits for more members, for streams.initial.rebalance.delay.ms."
	case 0 <= rested && rested < s.config.AssignmentInterval.Milliseconds():
		s.delay = "Assignment waits for streams.assignment.interval.ms to pass."
	default:
		s.assign()
	}
}

// assignmentSettings uses the keys that Kafka stores.
func (s *step) assignmentSettings() map[string]string {
	stored := map[string]string{"num.standby.replicas": strconv.Itoa(int(s.config.StandbyReplicas))}
	if len(s.config.RackAwareTags) > 0 {
		stored["rack.aware.assignment.tags"] = strings.Join(s.config.RackAwareTags, ",")
	}
	return stored
}

func (s *step) assign() {
	g := s.group
	members := append(slices.DeleteFunc(g.sortedMembers(), func(other *member) bool { return other == s.before }), &s.member)
	slices.SortFunc(members, func(a, b *member) int { return cmp.Compare(a.id, b.id) })
	inputs := make([]sticky.Member, len(members))
	for i, member := range members {
		inputs[i] = sticky.Member{Process: member.ProcessID, Previous: g.targets[member.id], Offsets: member.offsets}
		for _, tag := range s.config.RackAwareTags {
			inputs[i].Racks = append(inputs[i].Racks, member.Tags[tag])
		}
	}
	own := slices.Index(members, &s.member)
	inputs[own].Previous = s.target
	if s.offsets != nil {
		inputs[own].Offsets = s.offsets
	}
	targets := sticky.Assign(inputs, s.plan.work(), int(s.config.StandbyReplicas))
	for i, target := range targets {
		if !maps.Equal(target, inputs[i].Previous) {
			g.write(s.m, record.KindTarget, members[i].id, record.EncodeTarget(target))
		}
	}
	s.target, s.targetEpoch = targets[own], s.epoch
	g.write(s.m, record.KindTargetEpoch, "", record.TargetEpoch{Epoch: s.epoch, ComputedAt: s.m.Now().UnixMilli()}.Encode())
}

// work returns nothing to assign until all the topics are in order.
func (p *plan) work() (work []sticky.Subtopology) {
	if !p.isReady() {
		return nil
	}
	for _, s := range p.Subtopologies {
		work = append(work, sticky.Subtopology{ID: s.SubtopologyID, Tasks: p.layout.Tasks[s.SubtopologyID], Stateful: len(s.StateChangelogTopics) > 0})
	}
	return work
}
