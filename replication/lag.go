package replication

// FollowerLags returns, for each other broker, how many records of the partitions that this one leads it lacks.
func (m *Manager) FollowerLags() map[int32]int64 {
	lags := map[int32]int64{}
	for p := range m.replicas.All {
		p.AddFollowerLags(lags)
	}
	return lags
}
