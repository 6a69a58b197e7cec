package metadata

import "slices"

// NoLeader is the leader of a partition that is offline.
const NoLeader int32 = -1

// A Partition is who holds a partition, and who may lead it.
type Partition struct {
	// Replicas includes those being added and removed. The first is the preferred leader.
	Replicas []int32
	Adding   []int32
	Removing []int32
	// Planned holds the replicas of a move that begins once fewer than MoveBatch are under way.
	Planned   []int32
	MoveBatch int32
	// MoveRate, unless 0, is the bytes a second at which a broker copies for this move and those like it.
	MoveRate int64

	Leader      int32
	LeaderEpoch int32
	// PartitionEpoch rises with every stored change.
	PartitionEpoch int32

	ISR []int32
	// ELR holds replicas that left the ISR while it was below its minimum, and so have every committed record.
	ELR []int32
	// LastKnown holds former ISR and ELR members that may have lost records in a crash.
	LastKnown []int32
	// Offline holds replicas whose log directory has failed.
	Offline []int32
	// Full holds replicas that have said that their disk has no room. Ask IsFull whether that counts.
	Full []int32
	// Reports is what each replica found in its log, gathered while ISR and ELR are both empty.
	Reports []LogReport
	// AllMustReport is set when a last-known member lost more than a tail, so
	// that the best log may be on any replica.
	AllMustReport bool

	// Election is how the last leader was chosen.
	Election Election
	// SoleEpoch is the broker epoch at which a sole replica last took the lead while joining.
	SoleEpoch int64
	// Revision is that of the stored state, and 0 until the partition first changes.
	Revision int64
}

// NewPartition returns the state of a partition that has not changed yet.
func NewPartition(replicas []int32) *Partition {
	return &Partition{Replicas: replicas, Leader: replicas[0], ISR: replicas}
}

// IsReassigning reports whether replicas are being added or removed.
func (p *Partition) IsReassigning() bool { return len(p.Adding)+len(p.Removing) > 0 }

// IsFull reports whether the replica on a broker, which may be nil, has no room. The mark of a broker
// that has gone back to a release of Level1 does not count, since that would never take it off.
func (p *Partition) IsFull(b *Broker) bool {
	return b != nil && b.Level >= Level2 && slices.Contains(p.Full, b.ID)
}

// An Election tells whether choosing a leader may have lost committed records.
type Election string

const (
	// CleanElection chose from the ISR or the ELR.
	CleanElection Election = ""
	// BestLogElection chose the longest log after every eligible replica had crashed.
	BestLogElection Election = "best-log"
	// KafkasElection is in a state as Kafka left it, with those that it counted on as LastKnown.
	KafkasElection Election = "kafka"
	// AdoptedElection takes its place once the cluster is founded, until one of those leads.
	AdoptedElection Election = "adopted"
	// UncleanElection chose a replica that was out of sync, as an operator allowed.
	UncleanElection Election = "unclean"
)

// A LogReport is how far one replica's log goes.
type LogReport struct {
	Broker      int32 `json:"broker"`
	BrokerEpoch int64 `json:"broker_epoch"`
	LastEpoch   int32 `json:"last_epoch"`
	// EpochStart is the first offset of LastEpoch, and PriorEpoch that of the record before it, or -1.
	EpochStart int64 `json:"epoch_start"`
	PriorEpoch int32 `json:"prior_epoch"`
	EndOffset  int64 `json:"end_offset"`
}
