package metadata

// A ProposalKind says what a replica asks for.
type ProposalKind int8

const (
	// ProposeISR is a leader replacing its ISR.
	ProposeISR ProposalKind = iota
	// ProposeOffline is a replica with a failed disk giving up leadership, ISR and ELR.
	ProposeOffline
	// ProposeResync is a replica that lost records, but can refetch them, giving up leadership, ISR and ELR.
	ProposeResync
	// ProposeResign is a leader with a stalled disk handing over to another in-sync replica.
	ProposeResign
	// ProposeReport is a replica telling how far its log goes, while ISR and ELR are both empty.
	ProposeReport
	// ProposeRewound is a replica whose log has a later epoch than the stored
	// state, as after metadata is restored from a backup. It empties ISR and ELR.
	ProposeRewound
	// ProposeYield is ProposeResync by a replica that has yet to give up its damaged
	// log. It is refused unless another replica then leads.
	ProposeYield
	// ProposeFull is a replica whose disk has no room. It gives up leadership and the ISR
	// whenever another member has room, and is elected only as a last resort.
	ProposeFull
	// ProposeRoom takes ProposeFull back.
	ProposeRoom
)

// A Proposal is a replica's request to change its partition's stored state.
type Proposal struct {
	Kind      ProposalKind
	Topic     string
	TopicID   TopicID
	Partition int32
	// Broker and BrokerEpoch name who asks.
	Broker      int32
	BrokerEpoch int64
	// LeaderEpoch and PartitionEpoch are those of the state that the replica acted on.
	LeaderEpoch    int32
	PartitionEpoch int32

	// ISR is the whole new set, for ProposeISR.
	ISR []Member
	// MinISR is the effective minimum that the leader applied, for ProposeISR.
	MinISR int32
	// These are as in a LogReport, for ProposeReport, and LastEpoch for ProposeRewound too.
	LastEpoch  int32
	EpochStart int64
	PriorEpoch int32
	EndOffset  int64
}

// A Member is a proposed in-sync replica. BrokerEpoch is the one that its
// fetch carried, and counts only for a replica that is being added.
type Member struct {
	Broker      int32
	BrokerEpoch int64
}

// An Outcome is the certain end of a Proposal: no late write can follow it.
type Outcome struct {
	Accepted bool
	// State is the partition as stored when the proposal ended, which may be
	// newer than any image. It is nil if the topic is gone.
	State *Partition
}
