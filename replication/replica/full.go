package replica

import (
	"slices"

	"sazava/internal/metadata"
)

// SetFull says whether the log's disk is full. The replica keeps its role until the stored state changes it.
func (r *Replica) SetFull(full bool) { r.full = full }

// owesFull holds back under a leader of Level1, which would forget the mark and admit the replica again without end.
// A sole replica has nobody to make way for, and spares the metadata the write.
func (r *Replica) owesFull() bool {
	if !r.full || len(r.state.Replicas) == 1 || slices.Contains(r.state.Full, r.self) {
		return false
	}
	leader := r.cluster.Broker(r.state.Leader)
	return leader == nil || leader.ID == r.self || leader.Level >= metadata.Level2
}

func (r *Replica) owesRoom() bool { return !r.full && slices.Contains(r.state.Full, r.self) }

// hasRoomToFollow admits a full follower beside a full leader, which appends nothing for it to refuse.
func (r *Replica) hasRoomToFollow(follower *metadata.Broker) bool {
	return !r.state.IsFull(follower) || r.state.IsFull(r.cluster.Broker(r.self))
}
