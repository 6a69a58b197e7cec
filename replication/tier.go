package replication

import "sazava/storage/tier"

// Tiered yields the replicas that have a part in tiered storage.
func (m *Manager) Tiered(yield func(*tier.Replica) bool) {
	for p := range m.replicas.All {
		if r := p.Remote(); r != nil && !yield(r) {
			return
		}
	}
}

// LackingTier names the replicas that need tiered storage, if this broker has none.
func (m *Manager) LackingTier() (names []string) {
	for p := range m.replicas.All {
		if p.LacksTier() {
			names = append(names, p.Name.String())
		}
	}
	return names
}
