package replication

import "sazava/internal/replicatypes"

// TakeTraffic yields what each replica has carried since the last call.
func (m *Manager) TakeTraffic(yield func(topic string, traffic replicatypes.Traffic)) {
	for p := range m.replicas.All {
		yield(p.Name.Topic, p.TakeTraffic())
	}
}
