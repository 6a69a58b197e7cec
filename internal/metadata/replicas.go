package metadata

// WideFactor is the most replicas that a partition gets unless the user asks for a number.
const WideFactor = 3

// DefaultReplicationFactor returns the replicas of a new topic when no setting names them.
// A broker that is down counts, or a topic made during a restart would stay short of copies.
func (i *Image) DefaultReplicationFactor() int16 {
	open := 0
	for _, b := range i.known {
		if !i.IsCordoned(b.ID) {
			open++
		}
	}
	return int16(min(max(open, 1), WideFactor))
}

// Factor returns the number of replicas, without those that a reassignment is still adding.
func (p *Partition) Factor() int { return len(p.Replicas) - len(p.Adding) }

// MinISR returns how many in-sync replicas a commit needs, given min.insync.replicas, or 0 if that is unset.
func (p *Partition) MinISR(setting int32, level Level) int {
	if setting > 0 {
		return min(int(setting), len(p.Replicas))
	}
	return DefaultMinISR(p.Factor(), level)
}

// DefaultMinISR returns what an unset min.insync.replicas means for a replication factor. It stays
// at 1 while a leader of Level1 may run: that one would take writes that the controller's ELR holds back.
func DefaultMinISR(factor int, level Level) int {
	if factor >= WideFactor && level >= Level2 {
		return 2
	}
	return 1
}
