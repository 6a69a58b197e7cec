package replication

import "time"

// Stalled names the partitions that this broker leads whose write or sync began before a time, and has not ended.
func (m *Manager) Stalled(before time.Time) (names []string) {
	for p := range m.replicas.All {
		if since := p.DiskBusySince(); !since.IsZero() && since.Before(before) {
			names = append(names, p.Name.String())
		}
	}
	return names
}
