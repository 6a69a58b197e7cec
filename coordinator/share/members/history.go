package members

import (
	"sazava/coordinator/group"
	"sazava/internal/extension"
)

func (g *shareGroup) witness(m *group.Machine, of *member) extension.Member {
	who := extension.Member{ID: of.id, Client: of.clientID, Host: of.clientHost, Session: configOf(m, g.id).SessionTimeout}
	who.Heard = m.HeardAt(g.sessionTimer(of.id), who.Session)
	return who
}

// Witness says when each member was last heard.
func (g *shareGroup) Witness(m *group.Machine) (all []extension.Member) {
	for _, member := range g.members {
		all = append(all, g.witness(m, member))
	}
	return all
}
