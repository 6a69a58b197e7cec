package txn

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

// topicIDsTag carries a topic id for each partition of a claim or a marker. Its
// number is far above Kafka's own, and a broker that does not know it skips it.
const topicIDsTag = 10_001

// SetTopicIDs adds the field that TopicIDs reads, unless there are no ids.
func SetTopicIDs(tags *kmsg.Tags, ids []metadata.TopicID) {
	var field []byte
	for _, id := range ids {
		field = append(field, id[:]...)
	}
	if field != nil {
		tags.Set(topicIDsTag, field)
	}
}

// TopicIDs returns nil unless the sender gave an id for each of its partitions.
func TopicIDs(tags *kmsg.Tags, partitions int) (ids []metadata.TopicID) {
	const idBytes = len(metadata.TopicID{})
	if field := Tag(tags, topicIDsTag); len(field) == idBytes*partitions {
		for ; len(field) > 0; field = field[idBytes:] {
			ids = append(ids, metadata.TopicID(field))
		}
	}
	return ids
}

// Tag returns the value of a tagged field, or nil.
func Tag(tags *kmsg.Tags, number uint32) (value []byte) {
	tags.Each(func(tag uint32, field []byte) {
		if tag == number {
			value = field
		}
	})
	return value
}

// Request returns the claim as one broker sends it to another.
func (c Claim) Request() kmsg.AddPartitionsToTxnRequestTransaction {
	t := kmsg.AddPartitionsToTxnRequestTransaction{
		TransactionalID: c.TransactionalID, ProducerID: c.Producer.ID, ProducerEpoch: c.Producer.Epoch, VerifyOnly: c.VerifyOnly,
	}
	for topic, partitions := range ByTopic(c.Partitions) {
		t.Topics = append(t.Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic{Topic: topic, Partitions: partitions})
	}
	SetTopicIDs(&t.UnknownTags, c.TopicIDs)
	return t
}

// ClaimOf reads one transaction of an AddPartitionsToTxn request.
func ClaimOf(t kmsg.AddPartitionsToTxnRequestTransaction) Claim {
	c := Claim{TransactionalID: t.TransactionalID, Producer: Producer{ID: t.ProducerID, Epoch: t.ProducerEpoch}, VerifyOnly: t.VerifyOnly}
	for _, topic := range t.Topics {
		c.Partitions = AppendPartitions(c.Partitions, topic.Topic, topic.Partitions)
	}
	c.TopicIDs = TopicIDs(&t.UnknownTags, len(c.Partitions))
	return c
}
