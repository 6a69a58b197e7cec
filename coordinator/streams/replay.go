package streams

import (
	"slices"

	"sazava/coordinator/group"
	"sazava/coordinator/shard"
	"sazava/coordinator/streams/record"
)

// Kind is what a group.Machine needs in order to load streams groups.
type Kind struct{}

// RecordTypes implements group.Kind.
func (Kind) RecordTypes() []record.Kind {
	return []record.Kind{record.KindGroup, record.KindMember, record.KindTargetEpoch, record.KindTarget, record.KindProgress, record.KindTopology}
}

// Replay implements group.Kind. In a compacted log any of a group's records may be the first.
func (Kind) Replay(m *group.Machine, r shard.Record) (string, error) {
	key, err := record.ReadKey(r.Key)
	if err != nil {
		return "", err
	}
	g, exists := m.Membership(key.Group).(*streamsGroup)
	switch {
	case !exists && r.Value == nil:
		return key.Group, nil
	case !exists:
		g = newGroup(key.Group)
		m.SetMembership(key.Group, g)
	case key.Kind == record.KindGroup && r.Value == nil:
		m.SetMembership(key.Group, nil)
		return key.Group, nil
	}
	wasEmpty := len(g.members) == 0
	if err := g.replay(key, r.Value); err != nil || !m.IsLoaded() {
		return key.Group, err
	}
	if wasEmpty && len(g.members) > 0 {
		g.gatherUntil = m.Now().Add(configOf(m, g.id).InitialRebalanceDelay)
	}
	if key.Kind == record.KindProgress || key.Kind == record.KindMember && r.Value == nil {
		g.watch(m, key.Member)
	}
	return key.Group, nil
}

func (g *streamsGroup) replay(key record.Key, value []byte) (err error) {
	switch key.Kind {
	case record.KindGroup:
		g.Group, err = record.ReadGroup(value)
	case record.KindTargetEpoch:
		g.targetEpoch = record.TargetEpoch{Epoch: firstEpoch}
		if value != nil {
			g.targetEpoch, err = record.ReadTargetEpoch(value)
		}
	case record.KindTopology:
		g.plan = nil
		if value != nil {
			t, err := record.ReadTopology(value)
			if err != nil {
				return err
			}
			g.plan = newPlan(t)
		}
	case record.KindTarget:
		g.memberBytes -= targetSize(g.targets[key.Member])
		delete(g.targets, key.Member)
		if value != nil {
			g.targets[key.Member], err = record.ReadTarget(value)
		}
		g.memberBytes += targetSize(g.targets[key.Member])
	default:
		return g.replayMember(key, value)
	}
	return err
}

func (g *streamsGroup) replayMember(key record.Key, value []byte) (err error) {
	changed := g.members[key.Member]
	switch {
	case changed != nil:
		g.unindex(changed)
	case value == nil:
		return nil
	default:
		changed = &member{id: key.Member}
	}
	// A successor's record may come before the member's own last one.
	if key.Kind == record.KindMember && g.instances[changed.InstanceID] == changed.id {
		delete(g.instances, changed.InstanceID)
	}
	switch {
	case key.Kind == record.KindMember && value == nil:
		return nil
	case key.Kind == record.KindMember:
		if changed.Member, err = record.ReadMember(value); changed.InstanceID != "" {
			g.instances[changed.InstanceID] = changed.id
		}
	case value == nil:
		changed.Progress = record.Progress{}
	default:
		changed.Progress, err = record.ReadProgress(value)
	}
	g.index(changed)
	return err
}

func (g *streamsGroup) index(added *member) {
	g.members[added.id] = added
	for id := range added.held() {
		g.holders[id] = append(g.holders[id], added)
	}
	g.endpointsHash += added.endpointHash()
	g.memberBytes += added.size()
}

func (g *streamsGroup) unindex(removed *member) {
	delete(g.members, removed.id)
	for id := range removed.held() {
		g.holders[id] = slices.DeleteFunc(g.holders[id], func(holder *member) bool { return holder == removed })
		if len(g.holders[id]) == 0 {
			delete(g.holders, id)
		}
	}
	g.endpointsHash -= removed.endpointHash()
	g.memberBytes -= removed.size()
}

// write queues one of the group's records. A nil value is a tombstone.
func (g *streamsGroup) write(m *group.Machine, kind record.Kind, memberID string, value []byte) {
	m.Write(shard.Record{Key: record.Key{Kind: kind, Group: g.id, Member: memberID}.Encode(), Value: value})
}

func (g *streamsGroup) writeMemberTombstones(m *group.Machine, id string) {
	for _, kind := range []record.Kind{record.KindProgress, record.KindTarget, record.KindMember} {
		g.write(m, kind, id, nil)
	}
}

// WriteTombstones is for a group that has no members. Its own record goes
// last, since the tombstones of a sweep may be spread over several batches.
func (g *streamsGroup) WriteTombstones(m *group.Machine) {
	for _, kind := range []record.Kind{record.KindTargetEpoch, record.KindTopology, record.KindGroup} {
		g.write(m, kind, "", nil)
	}
}
