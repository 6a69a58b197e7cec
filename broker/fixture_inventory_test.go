package broker

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
)

// A stocktaker lists what a broker holds, as its clients see it. What it says of an existing fixture must never change,
// so it is silent about a kind of thing that the broker has none of.
type stocktaker struct {
	t     *testing.T
	b     *Broker
	admin *kadm.Client
	lines []string
}

func inventory(t *testing.T, b *Broker) string {
	awaitLeaders(t, b)
	s := &stocktaker{t: t, b: b, admin: kadm.NewClient(newClient(t, b))}
	s.note("cluster %s", b.image().ClusterID)
	s.topics()
	s.groups()
	s.transactions()
	s.security()
	s.shareGroups()
	s.streamsGroups()
	s.schemas()
	s.tier()
	return strings.Join(s.lines, "\n") + "\n"
}

// awaitLeaders is for restored metadata, which has none at first.
func awaitLeaders(t *testing.T, b *Broker) {
	for _, topic := range insist(t, connect(t, b), &kmsg.MetadataRequest{Version: 12}).Topics {
		for _, p := range topic.Partitions {
			latest := kmsg.ListOffsetsRequestTopicPartition{Partition: p.Partition, Timestamp: -1, CurrentLeaderEpoch: -1}
			eventually(t, "a leader of "+*topic.Topic, func() bool { return listOffsetsAt(t, b, 11, *topic.Topic, latest).ErrorCode == 0 })
		}
	}
}

func (s *stocktaker) note(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

func (s *stocktaker) topics() {
	topics, err := s.admin.ListTopics(testContext(s.t))
	must(s.t, err)
	for _, topic := range topics.Sorted() {
		s.note("topic %s %s %v", topic.Topic, topic.ID, s.b.image().Topic(topic.Topic).Configs)
		for _, p := range topic.Partitions.Sorted() {
			s.note("partition %s-%d on %v", topic.Topic, p.Partition, p.Replicas)
			s.partition(topic.Topic, p.Partition)
		}
	}
	s.note("cluster settings %v", s.b.image().ClusterConfigs())
}

func (s *stocktaker) partition(topic string, index int32) {
	stored := readAll(s.t, s.b, topic, index, false)
	var epochs []int32
	for _, r := range stored {
		s.note("  %d: epoch %d, time %d, codec %d, %q=%q %s", r.Offset, r.LeaderEpoch, r.Timestamp.UnixMilli(), r.Attrs.CompressionType(), r.Key, r.Value, r.Headers)
		if r.Value == nil {
			s.note("    which is null")
		}
		epochs = append(epochs, r.LeaderEpoch)
	}
	var committed []int64
	for _, r := range readAll(s.t, s.b, topic, index, true) {
		committed = append(committed, r.Offset)
	}
	s.note("  committed %v", committed)
	for _, epoch := range slices.Compact(epochs) {
		var ask kadm.OffsetForLeaderEpochRequest
		ask.Add(topic, index, epoch)
		ends, err := s.admin.OffsetForLeaderEpoch(testContext(s.t), ask)
		must(s.t, err)
		s.note("  epoch %d ends at %d", epoch, ends[topic][index].EndOffset)
	}
	producers, err := s.admin.DescribeProducers(testContext(s.t), kadm.TopicsSet{topic: {index: {}}})
	must(s.t, err)
	for _, p := range producers.SortedProducers() {
		s.note("  producer %d, epoch %d, sequence %d", p.ProducerID, p.ProducerEpoch, p.LastSequence)
	}
}

// readAll returns a partition's records from its start, without markers.
func readAll(t *testing.T, b *Broker, topic string, index int32, committed bool) (all []*kgo.Record) {
	p, err := b.replicas.Partition(topic, index)
	must(t, err)
	for offset := p.Offsets().Start; offset < p.Offsets().End; {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = index, offset, 1<<20
		req, isolation := kmsg.NewPtrFetchRequest(), kgo.ReadUncommitted()
		req.Version, req.Topics = 12, []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
		req.MinBytes, req.MaxWaitMillis = 1, int32(patience.Milliseconds()/2) // for a download from the object store
		if committed {
			req.IsolationLevel, isolation = 1, kgo.ReadCommitted()
		}
		options := kgo.ProcessFetchPartitionOpts{Offset: offset, IsolationLevel: isolation, Topic: topic, Partition: index}
		fetched, next := kgo.ProcessFetchPartition(options, &request(t, b, req).Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
		if must(t, fetched.Err); next <= offset {
			t.Fatalf("%s-%d cannot be read from %d: %+v", topic, index, offset, p.Offsets())
		}
		all, offset = append(all, fetched.Records...), next
	}
	return all
}

func (s *stocktaker) groups() {
	ctx := testContext(s.t)
	for _, group := range []string{"classic", "consumer", "transactional"} {
		offsets, err := s.admin.FetchOffsets(ctx, group)
		must(s.t, err)
		s.note("group %s", group)
		for _, o := range offsets.Sorted() {
			must(s.t, o.Err)
			s.note("  %s-%d at %d, epoch %d, %q", o.Topic, o.Partition, o.At, o.LeaderEpoch, o.Metadata)
		}
	}
	classic := request(s.t, s.b, &kmsg.DescribeGroupsRequest{Version: 5, Groups: []string{"classic"}}).Groups[0]
	for _, m := range classic.Members {
		s.note("classic member %s: %s by %s, %x, %x", m.MemberID, classic.State, classic.Protocol, m.ProtocolMetadata, m.MemberAssignment)
	}
	consumer := request(s.t, s.b, &kmsg.ConsumerGroupDescribeRequest{Groups: []string{"consumer"}}).Groups[0]
	for _, m := range consumer.Members {
		s.note("consumer member %s: %s, epoch %d, subscribed to %v", m.MemberID, consumer.State, m.MemberEpoch, m.SubscribedTopics)
		for _, owned := range m.Assignment.TopicPartitions {
			s.note("  owns %s %v", owned.Topic, owned.Partitions)
		}
	}
}

// transactions falls back on the coordinator's log: an id expires within a month, and a fixture does not.
func (s *stocktaker) transactions() {
	var live kmsg.DescribeTransactionsResponseTransactionState
	eventually(s.t, "the coordinator", func() bool {
		live = request(s.t, s.b, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{"writer"}}).TransactionStates[0]
		return live.ErrorCode == 0 || live.ErrorCode == kerr.TransactionalIDNotFound.Code
	})
	if live.ErrorCode != 0 {
		var last kmsg.TxnMetadataValue
		eventually(s.t, "the tombstone that shows the id was loaded", func() bool {
			records := readAll(s.t, s.b, metadata.TransactionsTopic, 0, false)
			return records[len(records)-1].Value == nil && last.ReadFrom(records[len(records)-2].Value) == nil
		})
		live.ProducerID, live.ProducerEpoch, live.State = last.ProducerID, last.ProducerEpoch, last.State.String()
	}
	s.note("transactional id writer: producer %d, epoch %d, %s", live.ProducerID, live.ProducerEpoch, live.State)
}

func (s *stocktaker) security() {
	acls := request(s.t, s.b, &kmsg.DescribeACLsRequest{
		Version: 3, ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	})
	for _, r := range acls.Resources {
		for _, a := range r.ACLs {
			s.note("acl %s %s from %s %s %s %s %s", a.PermissionType, a.Principal, a.Host, a.Operation, r.ResourceType, r.ResourcePatternType, r.ResourceName)
		}
	}
	quotas, err := s.admin.DescribeClientQuotas(testContext(s.t), false, nil)
	must(s.t, err)
	for _, q := range quotas {
		s.note("quota %s %s", q.Entity, q.Values)
	}
	users, err := s.admin.DescribeUserSCRAMs(testContext(s.t))
	must(s.t, err)
	for _, u := range users.Sorted() {
		s.note("user %s %v", u.User, u.CredInfos)
	}
}
