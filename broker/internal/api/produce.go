package api

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/txn"
	"sazava/internal/kafkaerr"
	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/protocol/batch"
	"sazava/replication/partition"
	"sazava/storage/producers"
)

// The Produce versions that brought a change of meaning.
const (
	produceWithBatches       = 3
	produceWithZstd          = 7
	produceWithTransactionV2 = 12
	produceWithTopicIDs      = 13
)

// A write is one partition's part of a Produce. Its records are gone once it is appended.
type write struct {
	metadata.TopicPartition
	// topicID is zero if the request gave the name.
	topicID metadata.TopicID
	replica *partition.Partition
	records []byte
	guard   producers.Guard
	receipt partition.Receipt
	// err refuses the write; settled acknowledges it.
	err     error
	settled bool
}

func (c *connection) produce(ctx context.Context, req *kmsg.ProduceRequest) (protocol.Reply, error) {
	if req.Version < produceWithBatches {
		return protocol.Reply{}, fmt.Errorf("v%d of Produce carries a message format from before Kafka 0.11", req.Version)
	}
	b := c.server
	reply := b.newProduceReply(req, c.call.Listener)
	access := c.topicAccess()
	b.route(req, access, reply)
	if req.TransactionID != nil && access.admitTransaction(*req.TransactionID, reply.writes) {
		b.verifyTransaction(ctx, req, reply.writes)
	}
	now := time.Now()
	reply.deadline = now.Add(time.Duration(req.TimeoutMillis) * time.Millisecond)
	room := namedRecordsMax
	c.sender.doubts, c.sender.opened = &b.doubts, c.call.Opened
	for i := range reply.writes {
		w := &reply.writes[i]
		c.sender.write = w
		if w.err == nil {
			w.receipt, w.err = w.replica.Append(partition.Write{
				Records: w.records, AcksAll: req.Acks == -1, Guard: w.guard, Sender: &c.sender,
				TransactionV2: req.Version >= produceWithTransactionV2, LeaderEpoch: partition.AnyEpoch, Now: now,
			})
			trimRecordErrors(w.err, &room)
		}
		if w.err != nil {
			c.sender.noteRefusal()
		}
		w.records, c.sender.write = nil, nil
	}
	if req.Acks != 0 {
		return protocol.Reply{Pending: reply}, nil
	}
	// With no reply, a closed connection is the producer's only cue to look for the leader again.
	defer reply.recycle()
	return protocol.Reply{}, reply.firstError()
}

// route finds each write's replica, or its reason to be refused.
func (s *Server) route(req *kmsg.ProduceRequest, access *topicAccess, reply *produceReply) {
	for i := range req.Topics {
		topic := &req.Topics[i]
		name, topicErr := s.writableTopic(req, access, topic)
		for _, p := range topic.Partitions {
			w := write{TopicPartition: metadata.TopicPartition{Topic: name, Partition: p.Partition}, topicID: topic.TopicID, records: p.Records, err: topicErr}
			if w.err == nil {
				w.replica, w.err = s.Replicas.Partition(name, p.Partition)
			}
			if w.err == nil {
				w.err = checkEnvelope(req, p.Records)
			}
			reply.writes = append(reply.writes, w)
		}
	}
}

func (s *Server) writableTopic(req *kmsg.ProduceRequest, access *topicAccess, topic *kmsg.ProduceRequestTopic) (name string, err error) {
	name = topic.Topic
	if req.Version >= produceWithTopicIDs {
		found := s.image().TopicByID(topic.TopicID)
		if found == nil {
			return "", kerr.UnknownTopicID
		}
		name = found.Name
	}
	if err := access.checkTopic(acl.TopicWrite, name); err != nil {
		return name, err
	}
	switch {
	case req.Acks < -1 || req.Acks > 1:
		return name, kafkaerr.New(kerr.InvalidRequiredAcks, "acks is %d, and must be 0, 1 or -1", req.Acks)
	case metadata.IsInternal(name):
		return name, kafkaerr.New(kerr.InvalidTopicException, "only brokers write to %s", name)
	}
	return name, nil
}

// checkEnvelope checks what depends on the request. The log checks the batch itself.
func checkEnvelope(req *kmsg.ProduceRequest, records []byte) error {
	header, ok := headerOf(records)
	switch {
	case ok && header.Codec() == batch.Zstd && req.Version < produceWithZstd:
		return kafkaerr.New(kerr.UnsupportedCompressionType, "zstd needs Produce v%d or later", produceWithZstd)
	case ok && header.IsTransactional() && !header.IsControl() && req.TransactionID == nil:
		return kafkaerr.New(kerr.TransactionalIDAuthorizationFailed, "a transactional batch needs a transactional id")
	}
	return nil
}

func headerOf(records []byte) (batch.Batch, bool) {
	return records, len(records) >= batch.HeaderSize && batch.Batch(records).CheckHeader() == nil
}

// verifyTransaction asks the coordinator about the partitions in which the
// transaction is not open yet: a late write would open one that nobody ends.
func (s *Server) verifyTransaction(ctx context.Context, req *kmsg.ProduceRequest, writes []write) {
	claim := txn.Claim{TransactionalID: *req.TransactionID}
	var unverified []*write
	v2 := req.Version >= produceWithTransactionV2
	for i := range writes {
		w := &writes[i]
		header, ok := headerOf(w.records)
		if w.err != nil || !ok || !header.IsTransactional() || header.IsControl() {
			continue
		}
		sender := txn.Producer{ID: header.ProducerID(), Epoch: header.ProducerEpoch()}
		if len(unverified) > 0 && sender != claim.Producer {
			w.err = kafkaerr.New(kerr.InvalidProducerIDMapping, "one request holds transactional batches of several producers")
			continue
		}
		var needed bool
		if w.guard, needed, w.err = w.replica.BeginVerification(sender.ID, sender.Epoch, header.BaseSequence(), time.Now()); needed && w.err == nil {
			claim.Producer, unverified = sender, append(unverified, w)
			claim.Partitions, claim.TopicIDs = append(claim.Partitions, w.TopicPartition), append(claim.TopicIDs, w.replica.TopicID)
		}
	}
	// In KIP-890's protocol this call is also what adds the partitions.
	if len(unverified) > 0 && (v2 || s.Settings().TransactionPartitionVerificationEnable) {
		for i, err := range s.Coordinator.VerifyTransaction(ctx, req.Version, claim) {
			unverified[i].err = err
		}
	}
}
