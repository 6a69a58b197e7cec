package replication

import "sazava/replication/partition"

// TakeTraffic yields what each replica has carried since the last call.
func (m *Manager) TakeTraffic(yield func(topic string, traffic partition.Traffic)) {
	for p := range m.replicas.All {
		yield(p.Name.Topic, p.TakeTraffic())
	}
}
