package cli

import (
	"strings"

	"sazava/internal/cli/client"
)

// showTasks adds a table for a streams group that has members.
func (s *session) showTasks(members []client.Member) {
	if len(members) == 0 || members[0].Tasks == nil {
		return
	}
	s.sayf("")
	table(s, "MEMBER PROCESS ACTIVE STANDBY", members, func(m client.Member) []string {
		return []string{m.ID, m.Tasks.Process, strings.Join(m.Tasks.Active, ","), strings.Join(m.Tasks.Standby, ",")}
	})
}
