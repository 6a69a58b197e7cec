package txn

import (
	"iter"
	"time"

	"sazava/internal/metadata"
)

// LevelV2 is the level of the transaction.version feature that stands for KIP-890.
const LevelV2 = 2

// A Producer is one incarnation of a producer.
type Producer struct {
	ID    int64
	Epoch int16
}

// NoProducer is what the wire carries for none.
func NoProducer() Producer { return Producer{ID: -1, Epoch: -1} }

// An Init asks for the next epoch of a transactional id.
type Init struct {
	TransactionalID string
	Timeout         time.Duration
	// Current is who the caller has been so far, or NoProducer for a new process.
	Current Producer
}

// A Claim says that a producer's open transaction includes some partitions.
type Claim struct {
	TransactionalID string
	Producer        Producer
	Partitions      []metadata.TopicPartition
	// TopicIDs has the topic id of each partition if the claim is a leader's. A client's has none.
	TopicIDs []metadata.TopicID
	// VerifyOnly asks whether they were added, and adds none.
	VerifyOnly bool
	// Connection is when the client's connection was opened. It is zero if the claim is a leader's.
	Connection time.Time
}

// An End commits or aborts a producer's transaction.
type End struct {
	TransactionalID string
	Producer        Producer
	Commit          bool
	V2              bool
	// Connection is when the client's connection was opened.
	Connection time.Time
}

// ByTopic yields each run of partitions that share a topic, in the order given.
func ByTopic(partitions []metadata.TopicPartition) iter.Seq2[string, []int32] {
	return func(yield func(string, []int32) bool) {
		var run []int32
		for i, tp := range partitions {
			run = append(run, tp.Partition)
			if i+1 == len(partitions) || partitions[i+1].Topic != tp.Topic {
				if !yield(tp.Topic, run) {
					return
				}
				run = nil
			}
		}
	}
}

// AppendPartitions adds the given partitions of one topic to list.
func AppendPartitions(list []metadata.TopicPartition, topic string, partitions []int32) []metadata.TopicPartition {
	for _, p := range partitions {
		list = append(list, metadata.TopicPartition{Topic: topic, Partition: p})
	}
	return list
}
