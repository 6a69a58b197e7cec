package group

import (
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"sazava/coordinator/group/record"
	"sazava/coordinator/internal/deadline"
	"sazava/coordinator/shard"
	"sazava/internal/metadata"
	"sazava/internal/settings"
)

// Options is what a Machine takes from outside.
type Options struct {
	Settings func() *settings.Coordinator
	Image    func() *metadata.Image
	// Kinds are served besides the classic and consumer protocols.
	Kinds []Kind
	// MayDescribe, unless nil, says whether a member's regular expression may match a topic.
	MayDescribe func(member Client, topic string) bool
	// UniqueID returns a text that it has never returned, on any broker.
	UniqueID func() string
	// Budget, unless nil, bounds the memory that requests can make the machine take.
	Budget *shard.Budget
	Logger zerolog.Logger
}

// A Machine holds the groups of one shard.
type Machine struct {
	options Options
	kinds   map[record.Kind]Kind
	groups  map[string]*group
	account shard.Account
	// pendingGroups has, for each producer, the groups with offsets in its open transaction.
	pendingGroups map[int64]map[*group]bool
	committers    map[int64]committer
	timers        deadline.Queue[Timer]
	// topicsVersion rises when a topic is created, deleted or grown, or the ACLs change.
	topicsVersion int64
	loaded        bool
	// takenOverAt is when the machine was loaded, if the shard had groups by then.
	takenOverAt time.Time
	history     history

	// now and decision belong to the operation under way.
	now      time.Time
	decision shard.Decision
}

// A group has offsets and, under one Kind, members.
type group struct {
	id string
	// The classic and consumer kinds turn into each other, and so know each other's state.
	// A group has both if the tombstones between them were in a damaged batch that was set aside.
	classic  *classicGroup
	consumer *consumerGroup
	other    Membership
	offsets  offsetTable
	// pending has the offsets of open transactions, by producer.
	pending map[int64]offsetTable
	// offsetBytes is the size of offsets and pending, and counted what the machine's account has for the group.
	offsetBytes int64
	counted     shard.Usage
}

func (g *group) membership() Membership {
	switch {
	case g.other != nil:
		return g.other
	case g.consumer != nil:
		return g.consumer
	case g.classic != nil:
		return g.classic
	}
	return (*unmanaged)(g)
}

// New returns a Machine with no groups.
func New(options Options) *Machine {
	kinds := map[record.Kind]Kind{}
	for _, kind := range append([]Kind{classicKind{}, consumerKind{}}, options.Kinds...) {
		for _, recordType := range kind.RecordTypes() {
			kinds[recordType] = kind
		}
	}
	return &Machine{
		options: options, kinds: kinds, account: shard.Account{Budget: options.Budget},
		groups: map[string]*group{}, pendingGroups: map[int64]map[*group]bool{}, committers: map[int64]committer{}, topicsVersion: 1,
	}
}

// Decide runs operation, which calls one method of m, and returns what that
// wants written. An operation that fails writes nothing.
func (m *Machine) Decide(now time.Time, operation func(*Machine) error) (shard.Decision, error) {
	m.now, m.decision = now, shard.Decision{}
	err := operation(m)
	decision := m.decision
	m.decision = shard.Decision{}
	if err != nil {
		decision.Records = nil
	}
	return decision, err
}

// Loaded starts the members' sessions afresh, and looks for offsets whose topic
// went while nobody served the shard.
func (m *Machine) Loaded(now time.Time) {
	m.now, m.loaded, m.history.since = now, true, now
	m.account.Open()
	for _, id := range sortedKeys(m.groups) {
		m.groups[id].membership().Resume(m)
	}
	if len(m.groups) > 0 {
		m.takenOverAt = now
		m.timers.Set(Timer{Kind: orphanTimer}, now)
		m.scheduleSweep()
	}
}

// Unloaded sends the parked members to look for the next coordinator.
func (m *Machine) Unloaded() {
	m.account.Close()
	for _, id := range sortedKeys(m.groups) {
		g := m.groups[id]
		g.membership().Suspend()
		if g.classic != nil && g.consumer != nil {
			g.classic.Suspend()
		}
	}
}

// TopicsChanged is told when a topic has been created, deleted or grown, or the ACLs have changed.
// Consumer groups follow at their next heartbeat.
func (m *Machine) TopicsChanged(anyDeleted bool) {
	m.topicsVersion++
	if anyDeleted {
		m.removeOrphans()
	}
}

func (m *Machine) groupOrNew(id string) *group {
	g := m.groups[id]
	if g == nil {
		g = &group{id: id, offsets: offsetTable{}}
		m.groups[id] = g
		if m.loaded {
			m.scheduleSweep()
		}
	}
	return g
}

// classicGroup and consumerGroup return nil unless the group exists and is of that type.
func (m *Machine) classicGroup(id string) *classicGroup {
	if g := m.groups[id]; g != nil {
		return g.classic
	}
	return nil
}

func (m *Machine) consumerGroup(id string) *consumerGroup {
	if g := m.groups[id]; g != nil {
		return g.consumer
	}
	return nil
}

// write queues a record. A nil value is a tombstone.
func (m *Machine) write(kind record.Kind, group, member string, value []byte) {
	key := record.Key{Kind: kind, Group: group, Name: member}
	m.Write(shard.Record{Key: key.AppendTo(nil), Value: value})
}

// AfterCommit queues a call for when the operation's outcome is known. It must not write.
func (m *Machine) AfterCommit(call func(error)) {
	m.decision.OnCommit = append(m.decision.OnCommit, call)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func millis(n int32) time.Duration { return time.Duration(n) * time.Millisecond }

func textOf(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}

func nullable(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}
