package metadata

// Default stands for the broker's setting in a NewTopic.
const Default = -1

// A NewTopic asks for a topic. With an Assignment, both counts must be Default.
type NewTopic struct {
	Name              string
	Partitions        int32
	ReplicationFactor int16
	Assignment        [][]int32
	Configs           map[string]string
	// Tier, unless nil, is stored together with the topic, as its entry among the TierEntries.
	Tier map[string]string
}

// A TopicResult is a topic that was created or deleted, or why it was not.
type TopicResult struct {
	Topic *Topic
	Err   error
}

// A TopicRef names a topic by its ID or, if that is zero, by its Name.
type TopicRef struct {
	Name string
	ID   TopicID
}

// NewPartitions asks for a topic to grow to Count partitions.
type NewPartitions struct {
	Topic string
	Count int32
	// Assignment is nil, or has the replicas of each added partition.
	Assignment [][]int32
}

// A Reassignment asks for a partition to move, or to stop moving if Replicas is nil.
type Reassignment struct {
	TopicPartition
	Replicas []int32
	// KeepFactor refuses a move that changes the number of replicas.
	KeepFactor bool
	// Batch, unless 0, leaves it to the controller when the move begins. It then copies at Rate, unless that is 0.
	Batch int32
	Rate  int64
}
