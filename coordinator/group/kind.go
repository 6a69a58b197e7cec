package group

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
)

// A Kind is one protocol by which members share work. What all kinds have in common, which is
// offsets, expiry, listing and deletion, stays in the Machine. A new kind is one more of Options.Kinds.
type Kind interface {
	// RecordTypes returns the numbers that the keys of its records start with.
	RecordTypes() []record.Kind
	// Replay applies one of those records, and returns the group that it is about.
	Replay(m *Machine, r shard.Record) (group string, err error)
}

// A Membership is the state of one group under its Kind.
type Membership interface {
	// Listing returns what ListGroups shows.
	Listing() (groupType, protocolType, state string)
	HasMembers() bool
	// Subscribed returns a test of whether a member may be reading a topic.
	Subscribed() func(topic string) bool
	CheckCommit(m *Machine, commit *Commit, transactional bool) error
	CheckFetch(Identity) error
	CheckOffsetDeletion() error
	// Retention says whether the group and its offsets may expire.
	Retention() Retention
	// WriteTombstones queues the records that delete it.
	WriteTombstones(*Machine)
	Usage() shard.Usage

	// Resume follows a load, Suspend comes before an unload, and Expire handles one of the group's timers.
	Resume(*Machine)
	Suspend()
	Expire(*Machine, Timer)
}

// Retention is what a group's members mean for its expiry.
type Retention struct {
	// Since, unless zero, is the earliest time from which its offsets age.
	Since time.Time
	// Unsettled keeps all offsets, since it is not known who subscribes to what.
	Unsettled bool
	// AwaitsMember keeps a group that has neither members nor offsets.
	AwaitsMember bool
}

// Membership returns the state of a group, or nil if it has only offsets or does not exist.
func (m *Machine) Membership(id string) Membership {
	if g := m.groups[id]; g != nil && g.membership() != (*unmanaged)(g) {
		return g.membership()
	}
	return nil
}

// SetMembership is for the Replay of a Kind in Options.Kinds. Nil follows the group's tombstone.
func (m *Machine) SetMembership(id string, state Membership) {
	g := m.groupOrNew(id)
	if state != nil {
		// The tombstone between the two kinds may have been compacted away while the log was being read.
		m.dropClassic(g)
	}
	g.other = state
	m.dropIfBare(g)
}

// Write queues a record of the operation under way. A nil value is a tombstone.
func (m *Machine) Write(r shard.Record) { m.decision.Records = append(m.decision.Records, r) }

// SetTimer has the group's Expire called after a delay.
func (m *Machine) SetTimer(t Timer, after time.Duration) { m.timers.Set(t, m.now.Add(after)) }

// unmanaged is the Membership of a group whose consumers assign partitions by hand. Clients see an empty classic group.
type unmanaged group

func (*unmanaged) Listing() (_, _, _ string)     { return classicType, "", string(classicEmpty) }
func (*unmanaged) HasMembers() bool              { return false }
func (*unmanaged) Subscribed() func(string) bool { return subscribedToNothing }
func (*unmanaged) CheckFetch(Identity) error     { return nil }
func (*unmanaged) CheckOffsetDeletion() error    { return nil }
func (*unmanaged) Retention() Retention          { return Retention{} }
func (*unmanaged) Usage() shard.Usage            { return shard.Usage{} }
func (*unmanaged) Resume(*Machine)               {}
func (*unmanaged) Suspend()                      {}
func (*unmanaged) Expire(*Machine, Timer)        {}

func (*unmanaged) CheckCommit(*Machine, *Commit, bool) error { return kerr.UnknownMemberID }

func (u *unmanaged) WriteTombstones(m *Machine) { m.write(record.KindClassic, u.id, "", nil) }

func subscribedToNothing(string) bool { return false }
