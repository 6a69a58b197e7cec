package metadata

// NoLeader is the leader of a partition that is offline.
const NoLeader int32 = -1

// A Partition is who holds a partition, and who may lead it.
type Partition struct {
	// Replicas includes those being added and removed. The first is the preferred leader.
	Replicas []int32
	Adding   []int32
	Removing []int32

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
	// Reports is what each replica found in its log, gathered while ISR and ELR are both empty.
	Reports []LogReport
}

// A LogReport is how far one replica's log goes.
type LogReport struct {
	Broker      int32
	BrokerEpoch int64
	LastEpoch   int32
	EndOffset   int64
}
