package streams

import (
	"sazava/coordinator/group"
	"sazava/internal/extension"
)

func (g *streamsGroup) witness(m *group.Machine, of *member) extension.Member {
	who := extension.Member{ID: of.id, Instance: of.InstanceID, Client: of.ClientID, Host: of.ClientHost, Session: configOf(m, g.id).SessionTimeout}
	who.Heard, who.Away = m.HeardAt(g.timer(sessionTimer, of.id), who.Session), of.Epoch == awayEpoch
	return who
}

// Witness says when each member was last heard.
func (g *streamsGroup) Witness(m *group.Machine) (all []extension.Member) {
	for _, member := range g.members {
		all = append(all, g.witness(m, member))
	}
	return all
}

func (s *step) noteJoin() {
	if !s.isStored() || s.before.Epoch == awayEpoch {
		s.m.Note(s.group.id, s.group.witness(s.m, &s.member), extension.Joined, "")
	}
}
