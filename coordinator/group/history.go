package group

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/extension"
)

const (
	// changesKept is for all the groups of a shard together.
	changesKept   = 256
	changeTextMax = 120
)

// history is the latest changes of members. It is not stored, so it starts afresh with each load.
type history struct {
	// since is the time from which nothing is missing.
	since   time.Time
	changes []groupChange
}

type groupChange struct {
	group string
	extension.MemberChange
}

// clipped shares no memory with a request.
func clipped(text string) string { return strings.Clone(text[:min(len(text), changeTextMax)]) }

// Note remembers a change of a group's members, for those who ask why it rebalances.
func (m *Machine) Note(group string, who extension.Member, cause extension.Cause, said string) {
	h := &m.history
	if len(h.changes) == changesKept {
		h.since, h.changes = h.changes[0].At, slices.Delete(h.changes, 0, 1)
	}
	who.ID, who.Instance, who.Client = clipped(who.ID), clipped(who.Instance), clipped(who.Client)
	h.changes = append(h.changes, groupChange{group, extension.MemberChange{Member: who, At: m.now, Cause: cause, Said: clipped(said)}})
}

// Expel is Note for a member that the coordinator removes, which it also logs.
func (m *Machine) Expel(group string, who extension.Member, cause extension.Cause) {
	m.options.Logger.Info().Str("group", group).Str("member", who.ID).Str("reason", "it "+string(cause)).Msg("member removed from its group")
	if cause == extension.TimedOut {
		who.Heard = m.now.Add(-who.Session)
	}
	m.Note(group, who, cause, "")
}

// HeardAt returns when a member last renewed the session that a timer ends, or zero if it has not since the load.
func (m *Machine) HeardAt(session Timer, timeout time.Duration) time.Time {
	if heard := m.timers.At(session).Add(-timeout); heard.After(m.takenOverAt) {
		return heard
	}
	return time.Time{}
}

func (m *Machine) witnessClassic(c *classicGroup, member *classicMember) extension.Member {
	who := extension.Member{ID: member.id, Instance: textOf(member.instanceID), Client: member.client.ID, Host: member.client.Host, Session: member.sessionTimeout}
	if who.Heard = m.HeardAt(Timer{classicSessionTimer, c.id, member.id}, who.Session); member.parkedJoin != nil || member.parkedSync != nil {
		who.Heard = time.Time{} // It sends no heartbeat while it waits.
	} else if member.owesSync {
		who.Asked = member.joinedAt
	}
	return who
}

func (m *Machine) witnessConsumer(c *consumerGroup, member *consumerMember) extension.Member {
	who := extension.Member{ID: member.id, Instance: member.InstanceID, Client: member.ClientID, Host: member.ClientHost, Session: m.sessionTimeout(c, member)}
	who.Heard, who.Away = m.HeardAt(Timer{consumerSessionTimer, c.id, member.id}, who.Session), member.Epoch == awayEpoch
	return who
}

// noteJoin is for a step that a join has begun.
func (s *step) noteJoin() {
	if s.replaces() && s.before.Epoch != awayEpoch {
		s.Note(s.group.id, s.witnessConsumer(s.group, s.before), extension.Replaced, "")
	}
	if !s.isStored() || s.before.Epoch == awayEpoch {
		s.Note(s.group.id, s.witnessConsumer(s.group, &s.member), extension.Joined, "")
	}
}

// causeOf tells an operator, who names a member by its instance alone, from the member itself.
func causeOf(l kmsg.LeaveGroupRequestMember) extension.Cause {
	if l.MemberID == "" {
		return extension.Removed
	}
	return extension.Left
}

// Histories returns those of the wanted groups that are here.
func (m *Machine) Histories(wanted []string, now time.Time) map[string]extension.GroupHistory {
	found := map[string]extension.GroupHistory{}
	for _, id := range wanted {
		g := m.groups[id]
		if g == nil {
			continue
		}
		h := extension.GroupHistory{Now: now, Since: m.history.since}
		switch state := g.membership().(type) {
		case *classicGroup:
			for _, member := range state.members {
				h.Members = append(h.Members, m.witnessClassic(state, member))
			}
		case *consumerGroup:
			for _, member := range state.members {
				h.Members = append(h.Members, m.witnessConsumer(state, member))
			}
		case witness:
			h.Members = state.Witness(m)
		case *unmanaged:
		default:
			continue
		}
		slices.SortFunc(h.Members, func(a, b extension.Member) int { return cmp.Compare(a.ID, b.ID) })
		for _, change := range m.history.changes {
			if change.group == id {
				h.Changes = append(h.Changes, change.MemberChange)
			}
		}
		found[id] = h
	}
	return found
}

// A witness is a Membership that notes its changes, and says when it last heard its members.
type witness interface {
	Witness(*Machine) []extension.Member
}
