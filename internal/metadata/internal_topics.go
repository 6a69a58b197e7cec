package metadata

// The topics that the coordinators keep their state in.
const (
	OffsetsTopic      = "__consumer_offsets"
	TransactionsTopic = "__transaction_state"
	ShareStateTopic   = "__share_group_state"
)

// An InternalTopic is made when it is first needed, and only a coordinator writes to it.
type InternalTopic struct {
	Name string
	// Prefix starts its broker settings, which end in num.partitions, replication.factor, segment.bytes and, if it has one, min.isr.
	Prefix string
	// Configs are the topic settings that it always gets.
	Configs map[string]string
}

// InternalTopics has a row for each.
var InternalTopics = [...]InternalTopic{
	{OffsetsTopic, "offsets.topic.", map[string]string{"cleanup.policy": "compact", "compression.type": "producer"}},
	{TransactionsTopic, "transaction.state.log.", map[string]string{
		"cleanup.policy": "compact", "compression.type": "uncompressed", "unclean.leader.election.enable": "false",
	}},
	// Updates share their key, so the topic is not compacted. Its coordinator deletes what it no longer needs.
	{ShareStateTopic, "share.coordinator.state.topic.", map[string]string{
		"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1", "compression.type": "producer", "unclean.leader.election.enable": "false",
	}},
}

// Internal returns the row of an internal topic, or nil.
func Internal(topic string) *InternalTopic {
	for i := range InternalTopics {
		if InternalTopics[i].Name == topic {
			return &InternalTopics[i]
		}
	}
	return nil
}

// IsInternal reports whether a coordinator owns the topic.
func IsInternal(topic string) bool { return Internal(topic) != nil }
