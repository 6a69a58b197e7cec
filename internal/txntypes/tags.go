package txntypes

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

// topicIDsTag carries Claim.TopicIDs on a transaction of AddPartitionsToTxn. Its
// number is far above Kafka's own, and a broker that does not know it skips it.
const topicIDsTag = 10_000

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
	var ids []byte
	for _, id := range c.TopicIDs {
		ids = append(ids, id[:]...)
	}
	if ids != nil {
		t.UnknownTags.Set(topicIDsTag, ids)
	}
	return t
}

// ClaimOf reads one transaction of an AddPartitionsToTxn request.
func ClaimOf(t kmsg.AddPartitionsToTxnRequestTransaction) Claim {
	const idBytes = len(metadata.TopicID{})
	c := Claim{TransactionalID: t.TransactionalID, Producer: Producer{ID: t.ProducerID, Epoch: t.ProducerEpoch}, VerifyOnly: t.VerifyOnly}
	for _, topic := range t.Topics {
		c.Partitions = AppendPartitions(c.Partitions, topic.Topic, topic.Partitions)
	}
	if ids := Tag(&t.UnknownTags, topicIDsTag); len(ids) == idBytes*len(c.Partitions) {
		for ; len(ids) > 0; ids = ids[idBytes:] {
			c.TopicIDs = append(c.TopicIDs, metadata.TopicID(ids))
		}
	}
	return c
}
