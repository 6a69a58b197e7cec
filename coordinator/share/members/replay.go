package members

import (
	"github.com/twmb/franz-go/pkg/kbin"

	"sazava/coordinator/group"
	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
)

// Kind is what a group.Machine needs in order to load share groups.
type Kind struct{}

// RecordTypes implements group.Kind.
func (Kind) RecordTypes() []record.Kind {
	return []record.Kind{kindMember, kindGroup, kindTargetEpoch, kindTarget, kindProgress, kindStates}
}

// Replay implements group.Kind. In a compacted log any of a group's records may be the first.
func (Kind) Replay(m *group.Machine, r shard.Record) (string, error) {
	key := kbin.Reader{Src: r.Key}
	kind, id, memberID := record.Kind(key.Int16()), key.String(), ""
	if isOfMember(kind) {
		memberID = key.String()
	}
	if err := key.Complete(); err != nil {
		return "", err
	}
	g, exists := m.Membership(id).(*shareGroup)
	switch {
	case !exists && r.Value == nil:
		return id, nil
	case !exists:
		g = newGroup(id)
		m.SetMembership(id, g)
	case kind == kindGroup && r.Value == nil:
		m.SetMembership(id, nil)
		return id, nil
	}
	g.settled = nil
	if !isOfMember(kind) {
		return id, g.replay(kind, r.Value)
	}
	before := g.sizeOf(memberID)
	err := g.replayMember(kind, memberID, r.Value)
	g.memberBytes += g.sizeOf(memberID) - before
	if g.members[memberID] == nil {
		m.CancelTimer(g.sessionTimer(memberID))
	} else if kind == kindMember && m.IsLoaded() {
		m.SetTimer(g.sessionTimer(memberID), configOf(m, id).SessionTimeout)
	}
	return id, err
}

func (g *shareGroup) sizeOf(member string) int64 {
	return g.members[member].size() + int64(partitionBytes*len(g.targets[member]))
}

func (g *shareGroup) replay(kind record.Kind, value []byte) (err error) {
	switch {
	case kind == kindGroup:
		err = readValue(value, g.epoch.read)
	case kind == kindTargetEpoch && value == nil:
		g.targetEpoch = record.TargetEpoch{}
	case kind == kindTargetEpoch:
		g.targetEpoch, err = record.ReadTargetEpoch(value)
	case value == nil:
		g.states = states{}
	default:
		err = readValue(value, g.states.read)
	}
	return err
}

func (g *shareGroup) replayMember(kind record.Kind, id string, value []byte) (err error) {
	switch known := g.members[id]; {
	case kind == kindTarget && value == nil:
		delete(g.targets, id)
	case kind == kindTarget:
		g.targets[id], err = record.ReadTarget(value)
	case kind == kindMember && value == nil:
		delete(g.members, id)
	case value == nil && known != nil:
		known.progress = progress{}
	case value != nil:
		if known == nil {
			known = &member{id: id}
			g.members[id] = known
		}
		if kind == kindMember {
			return readValue(value, known.description.read)
		}
		return readValue(value, known.progress.read)
	}
	return err
}
