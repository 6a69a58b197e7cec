// Package members is the share group as a kind of group: who is in it, which
// partitions each member is told to fetch, and which have a stored delivery state.
//
// # Invariants
//
//   - Nothing here reads a clock, does I/O or depends on the order of a map.
//   - A group changes only by replay, and its records are Kafka's.
//   - A partition is assigned only once its delivery state exists.
//   - The intent to make or delete a state is recorded first, so that no state is forgotten.
//   - An assignment is only advice, so it needs no revocation.
package members

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group"
	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
	"sazava/internal/extension"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// Type is what ListGroups gives as both the type and the protocol of a share group.
const Type = "share"

// About what each thing takes on the heap beside its texts, with its share of maps and timers.
const groupBytes, memberBytes, topicBytes, partitionBytes = 800, 600, 40, 24

type shareGroup struct {
	id          string
	epoch       groupEpoch
	targetEpoch record.TargetEpoch
	members     map[string]*member
	targets     map[string]assignor.Set
	states      states
	memberBytes int64
	// settled, unless nil, is an image under which the group is known to need neither states nor a new epoch.
	settled *metadata.Image
}

type member struct {
	id string
	description
	progress
}

func (member *member) size() int64 {
	if member == nil {
		return 0
	}
	size := memberBytes + len(member.id) + len(member.rackID) + len(member.clientID) + partitionBytes*len(member.assigned)
	for _, topic := range member.topics {
		size += topicBytes + len(topic)
	}
	return int64(size)
}

func newGroup(id string) *shareGroup {
	return &shareGroup{id: id, members: map[string]*member{}, targets: map[string]assignor.Set{}}
}

func find(m *group.Machine, id string) (*shareGroup, error) {
	if g, ok := m.Membership(id).(*shareGroup); ok {
		return g, nil
	}
	return nil, kafkaerr.New(kerr.GroupIDNotFound, "there is no share group %.200q", id)
}

// findOrNew returns a group that has no record yet if the id is free.
func findOrNew(m *group.Machine, id string) (g *shareGroup, isNew bool, err error) {
	if g, err := find(m, id); err == nil {
		return g, false, nil
	}
	if err := m.CheckUnused(id); err != nil {
		return nil, false, err
	}
	return newGroup(id), true, m.Admit(shard.Usage{Stored: int64(groupBytes + len(id))})
}

// Exists reports whether an id is that of a share group.
func Exists(m *group.Machine, id string) bool {
	_, is := m.Membership(id).(*shareGroup)
	return is
}

func configOf(m *group.Machine, id string) settings.ShareGroup {
	return m.Settings().ShareGroup(m.Image().GroupConfigs(id))
}

func (g *shareGroup) sortedMembers() []*member {
	sorted := make([]*member, 0, len(g.members)+1)
	for _, id := range slices.Sorted(maps.Keys(g.members)) {
		sorted = append(sorted, g.members[id])
	}
	return sorted
}

func (g *shareGroup) state() string {
	if len(g.members) == 0 {
		return "Empty"
	}
	return "Stable"
}

func (g *shareGroup) errNoOffsets() error {
	return kafkaerr.New(kerr.GroupIDNotFound, "group %.200q is a share group, which has no committed offsets", g.id)
}

func (g *shareGroup) Listing() (_, _, _ string)       { return Type, Type, g.state() }
func (g *shareGroup) HasMembers() bool                { return len(g.members) > 0 }
func (g *shareGroup) Subscribed() func(string) bool   { return func(string) bool { return false } }
func (g *shareGroup) CheckFetch(group.Identity) error { return nil }
func (g *shareGroup) CheckOffsetDeletion() error      { return g.errNoOffsets() }
func (g *shareGroup) KeepsNoOffsets()                 {}
func (g *shareGroup) Suspend()                        {}

func (g *shareGroup) CheckCommit(*group.Machine, *group.Commit, bool) error { return g.errNoOffsets() }

// Retention keeps the group until it is deleted.
func (g *shareGroup) Retention() group.Retention { return group.Retention{AwaitsMember: true} }

func (g *shareGroup) Usage() shard.Usage {
	return shard.Usage{Stored: int64(groupBytes + partitionBytes*(len(g.states.initializing)+len(g.states.initialized))), Live: g.memberBytes}
}

// WriteTombstones is for a group that has no members. Its own record goes last, since they may be spread over batches.
func (g *shareGroup) WriteTombstones(m *group.Machine) {
	for _, kind := range []record.Kind{kindTargetEpoch, kindStates, kindGroup} {
		g.write(m, kind, "", nil)
	}
}

func (g *shareGroup) sessionTimer(member string) group.Timer {
	return group.Timer{Kind: group.KindTimer, Group: g.id, Member: member}
}

// Resume gives every member a full session.
func (g *shareGroup) Resume(m *group.Machine) {
	timeout := configOf(m, g.id).SessionTimeout
	for _, member := range g.sortedMembers() {
		m.SetTimer(g.sessionTimer(member.id), timeout)
	}
}

// Expire removes a member whose session has ended.
func (g *shareGroup) Expire(m *group.Machine, t group.Timer) {
	if expired := g.members[t.Member]; expired != nil {
		m.Expel(g.id, g.witness(m, expired), extension.TimedOut)
		g.remove(m, t.Member)
		m.RetryIfRefused(t)
	}
}

func (g *shareGroup) remove(m *group.Machine, member string) {
	for _, kind := range []record.Kind{kindProgress, kindTarget, kindMember} {
		g.write(m, kind, member, nil)
	}
	g.write(m, kindGroup, "", groupEpoch{g.epoch.number + 1, g.epoch.topicsHash}.encode())
}
