//go:build compat

package compat

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func (e *estate) replicas() int16 { return int16(len(e.Brokers())) }

// createTopic returns once every broker knows the topic, which Kafka's learn one by one.
func (e *estate) createTopic(t *testing.T, name string, partitions int32, replicas int16, configs ...string) {
	t.Helper()
	e.site.createTopic(t, name, partitions, replicas, configs...)
	client := e.client(t)
	defer client.Close()
	for _, broker := range client.SeedBrokers() {
		eventually(t, "a broker knows "+name, func() bool {
			request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
			response, err := request.RequestWith(t.Context(), broker)
			return err == nil && len(response.Topics[0].Partitions) == int(partitions)
		})
	}
}

// fill gives Kafka one of everything that an adoption carries over, and of much that it must not bring back.
func (e *estate) fill(t *testing.T) {
	t.Helper()
	ctx := patient(t)
	e.createTopic(t, "reborn", 2, 1, "retention.bytes=123456")
	e.produce(t, "reborn", numbers(0, 5))
	succeed(t, must(e.admin.DeleteTopic(ctx, "reborn"))(t).Err)
	e.createTopic(t, "reborn", 1, 1)
	e.createTopic(t, "empty", 2, e.replicas())
	e.createTopic(t, "plain", 3, e.replicas(), "retention.ms=-1", "max.message.bytes=2000000")
	e.createTopic(t, "trimmed", 1, e.replicas())
	e.createTopic(t, "decided", 1, e.replicas())
	e.createTopic(t, "compacted", 1, e.replicas(), "cleanup.policy=compact", "segment.bytes=1048576", "min.cleanable.dirty.ratio=0.01")
	e.awaitInSync(t)

	// Many small batches at once, which a follower of Kafka 3 indexes as one.
	producer := e.client(t, kgo.ProducerBatchMaxBytes(1024), kgo.ProducerBatchCompression(kgo.NoCompression()))
	var small, large []*kgo.Record
	for i := range 3000 {
		small = append(small, &kgo.Record{Topic: "plain", Key: []byte(strconv.Itoa(i)), Value: make([]byte, 100)})
	}
	succeed(t, producer.ProduceSync(ctx, small...).FirstErr())
	// Each segment ends with records that a later one replaces.
	for i := range 45 {
		large = append(large, &kgo.Record{Topic: "compacted", Key: []byte(strconv.Itoa(i)), Value: make([]byte, 100_000)})
		if i%10 >= 6 {
			large[i].Key = []byte("hot")
		}
	}
	succeed(t, e.client(t, kgo.ProducerBatchMaxBytes(150_000), kgo.ProducerBatchCompression(kgo.NoCompression())).ProduceSync(ctx, large...).FirstErr())
	for i := range 4 {
		e.produce(t, "trimmed", numbers(10*i, 10))
	}
	var trim, read kadm.Offsets
	trim.AddOffset("trimmed", 0, 25, -1)
	succeed(t, must(e.admin.DeleteRecords(ctx, trim))(t).Error())
	transact(t, e.site, "decided", numbers(0, 5), kgo.TryCommit)
	transact(t, e.site, "decided", numbers(5, 5), kgo.TryAbort)
	transact(t, e.site, "decided", numbers(10, 5), kgo.TryCommit)
	read.AddOffset("plain", 1, 17, 0)
	read.AddOffset("trimmed", 0, 30, -1)
	eventually(t, "the group commits", func() bool { return e.admin.CommitAllOffsets(ctx, "idle", read) == nil })
	e.fillSecurity(t)
	e.fillSchemas(t)

	for _, n := range e.Brokers() {
		for file, line := range map[string]string{"log-start-offset-checkpoint": "trimmed 0 25", "cleaner-offset-checkpoint": "compacted 0 40"} {
			eventually(t, "Kafka has written "+line, func() bool {
				paths := slices.Concat(must(filepath.Glob(filepath.Join(n.DataDir(), "*", file)))(t), []string{filepath.Join(n.DataDir(), file)})
				return slices.ContainsFunc(paths, func(path string) bool {
					text, _ := os.ReadFile(path)
					return strings.Contains(string(text), line)
				})
			})
		}
	}
}

func (e *estate) fillSecurity(t *testing.T) {
	t.Helper()
	ctx := patient(t)
	for _, user := range []string{"admin", "alice", "gone"} {
		succeed(t, must(e.admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: user, Mechanism: kadm.ScramSha512, Iterations: 5000, Password: "secret"}}))(t).Error())
		must(e.admin.CreateACLs(ctx, kadm.NewACLs().Allow("User:"+user).AllowHosts().Topics("pla").ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpDescribe)))(t)
	}
	succeed(t, must(e.admin.AlterUserSCRAMs(ctx, []kadm.DeleteSCRAM{{User: "gone", Mechanism: kadm.ScramSha512}}, nil))(t).Error())
	must(e.admin.DeleteACLs(ctx, kadm.NewACLs().Allow("User:gone").AllowHosts().Topics().ResourcePatternType(kadm.ACLPatternAny).Operations()))(t)
	must(e.admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{
		{Entity: kadm.ClientQuotaEntity{{Type: "user", Name: new("alice")}, {Type: "client-id"}}, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1e6}}},
		{Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: new("a b")}}, Ops: []kadm.AlterClientQuotaOp{{Key: "request_percentage", Value: 12.5}}},
	}))(t)
	must(e.admin.AlterBrokerConfigs(ctx, []kadm.AlterConfig{{Name: "log.retention.ms", Value: new("987654321000")}}))(t)
	must(e.admin.AlterBrokerConfigs(ctx, []kadm.AlterConfig{{Name: "log.cleaner.backoff.ms", Value: new("250")}}, 1))(t)
	eventually(t, "the settings show", func() bool {
		view, err := e.tryView(t)
		return err == nil && strings.Contains(view, "backoff.ms=250") && strings.Contains(view, "987654321000") &&
			strings.Contains(view, "12.5") && strings.Contains(view, "User:alice") && !strings.Contains(view, "gone")
	})
}

// logIn requires that alice's password works, and that she sees only what her ACL allows.
func (e *estate) logIn(t *testing.T) {
	t.Helper()
	client := must(kgo.NewClient(kgo.SeedBrokers(e.secured), kgo.SASL(scram.Auth{User: "alice", Pass: "secret"}.AsSha512Mechanism())))(t)
	defer client.Close()
	equal(t, "alice's topics", must(kadm.NewClient(client).ListTopics(patient(t)))(t).Names(), []string{"plain"})
}

func (e *estate) awaitInSync(t *testing.T) {
	t.Helper()
	client := e.client(t)
	defer client.Close()
	eventually(t, "every replica is in sync", func() bool {
		response, err := kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), client)
		return err == nil && !slices.ContainsFunc(response.Topics, func(topic kmsg.MetadataResponseTopic) bool {
			return slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader < 0 || len(p.ISR) < len(p.Replicas) })
		})
	})
}

func (e *estate) view(t *testing.T) (view string) {
	t.Helper()
	eventually(t, "clients see the cluster", func() bool {
		var err error
		if view, err = e.tryView(t); err != nil {
			t.Log(err)
		}
		return err == nil
	})
	return view
}

// sameView waits, as a new leader may take a moment to reach its high watermark.
func (e *estate) sameView(t *testing.T, want string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; {
		if changed := difference(e.view(t), want); changed == nil || time.Now().After(deadline) {
			equal(t, "what clients see has changed", changed, nil)
			return
		}
	}
}

// tryView has a line for each thing that a client can see.
func (e *estate) tryView(t *testing.T) (string, error) {
	client := e.client(t)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	v := viewer{ctx: ctx, client: client, admin: kadm.NewClient(client)}
	cluster, err := v.admin.Metadata(ctx)
	v.check(err)
	v.add("cluster", cluster.Cluster)
	for _, topic := range cluster.Topics {
		for _, p := range topic.Partitions {
			v.add("partition", topic.Topic, topic.ID, p.Partition, p.Replicas)
		}
	}
	cluster.Topics.FilterInternal()
	v.addSettings(cluster.Topics.Names())
	v.addGroups()
	v.addSecurity()
	for _, level := range []kgo.IsolationLevel{kgo.ReadCommitted(), kgo.ReadUncommitted()} {
		reader := e.client(t, kgo.FetchIsolationLevel(level), kgo.KeepControlRecords(), kgo.ConsumeTopics(cluster.Topics.Names()...))
		v.addRecords(reader, level == kgo.ReadCommitted(), cluster.Topics.Names())
		reader.Close()
	}
	return v.text.String(), v.err
}

type viewer struct {
	ctx    context.Context
	client *kgo.Client
	admin  *kadm.Client
	text   strings.Builder
	err    error
}

func (v *viewer) add(facts ...any) { fmt.Fprintln(&v.text, facts...) }

func (v *viewer) check(errs ...error) { v.err = errors.Join(v.err, errors.Join(errs...)) }

func (v *viewer) addSettings(topics []string) {
	ofTopics, err := v.admin.DescribeTopicConfigs(v.ctx, topics...)
	ofBroker, brokerErr := v.admin.DescribeBrokerConfigs(v.ctx, 1)
	v.check(err, brokerErr)
	for _, resource := range append(ofTopics, ofBroker...) {
		v.check(resource.Err)
		for _, c := range resource.Configs {
			if c.Source <= kmsg.ConfigSourceDynamicDefaultBrokerConfig {
				v.add("setting", resource.Name, c.Key+"="+c.MaybeValue(), c.Source)
			}
		}
	}
}

func (v *viewer) addGroups() {
	groups, err := v.admin.ListGroups(v.ctx)
	v.check(err)
	for group, listed := range groups {
		if listed.ProtocolType == "share" {
			v.addShareGroup(group)
			v.addGroupSettings(group)
			continue
		}
		offsets, err := v.admin.FetchOffsets(v.ctx, group)
		v.check(err, offsets.Error())
		offsets.Each(func(o kadm.OffsetResponse) {
			v.add("offset", group, o.Topic, o.Partition, o.At, o.LeaderEpoch, o.Metadata)
		})
	}
	transactions, err := v.admin.ListTransactions(v.ctx, nil, nil)
	v.check(err)
	transactions.Each(func(l kadm.ListedTransaction) { v.add("transaction", l.TxnID, l.ProducerID, l.State) })
}

func (v *viewer) addSecurity() {
	acls, err := v.admin.DescribeACLs(v.ctx, kadm.NewACLs().Allow().AllowHosts().AnyResource().ResourcePatternType(kadm.ACLPatternAny).Operations())
	users, usersErr := v.admin.DescribeUserSCRAMs(v.ctx)
	quotas, quotasErr := v.admin.DescribeClientQuotas(v.ctx, false, nil)
	v.check(err, usersErr, quotasErr)
	for _, result := range acls {
		v.check(result.Err)
		for _, acl := range result.Described {
			v.add("acl", acl)
		}
	}
	users.Each(func(user kadm.DescribedUserSCRAM) { v.add("user", user.User, user.CredInfos) })
	for _, quota := range quotas {
		slices.SortFunc(quota.Entity, func(a, b kadm.ClientQuotaEntityComponent) int { return strings.Compare(a.Type, b.Type) })
		v.add("quota", quota.Entity, quota.Values)
	}
}

// addRecords takes only the last record of each key from the compacted topic, whose cleaner runs on.
func (v *viewer) addRecords(reader *kgo.Client, committed bool, topics []string) {
	listEnds := v.admin.ListEndOffsets
	if committed {
		listEnds = v.admin.ListCommittedOffsets
	}
	starts, err := v.admin.ListStartOffsets(v.ctx, topics...)
	ends, endsErr := listEnds(v.ctx, topics...)
	v.check(err, endsErr, starts.Error(), ends.Error())
	unread, facts := map[string]int64{}, map[string]string{}
	ends.Each(func(end kadm.ListedOffset) {
		start, name := starts[end.Topic][end.Partition].Offset, fmt.Sprint(end.Topic, end.Partition)
		if v.add("offsets", committed, name, start, end.Offset); start < end.Offset {
			unread[name] = end.Offset
		}
	})
	for len(unread) > 0 && v.err == nil {
		fetches := reader.PollFetches(v.ctx)
		v.check(fetches.Err())
		for r := range fetches.RecordsAll() {
			name, key := fmt.Sprint(r.Topic, r.Partition), fmt.Sprint(r.Topic, r.Partition, r.Offset)
			if r.Topic == "compacted" {
				key = string(r.Key)
			}
			facts[key] = fmt.Sprintf("%s %d %q %x %d %d %d", name, r.Offset, r.Key, crc32.ChecksumIEEE(r.Value), r.Timestamp.UnixMilli(), r.ProducerID, r.LeaderEpoch)
			if r.Offset+1 >= unread[name] {
				delete(unread, name)
			}
		}
	}
	for fact := range maps.Values(facts) {
		v.add("record", committed, fact)
	}
}

// liveClients run on from Kafka to Sazava.
type liveClients struct {
	*estate
	topic                string
	producer, transactor *kgo.Client
	consumers            []*kgo.Client
	// worker is nil under Kafka 3.
	worker *worker
}

// startClients leaves a transaction open, after 10 records that each group has read.
func (e *estate) startClients(t *testing.T, topic string) *liveClients {
	t.Helper()
	e.createTopic(t, topic, 1, e.replicas())
	to := kgo.DefaultProduceTopic(topic)
	c := &liveClients{
		estate: e, topic: topic, producer: e.client(t, to, kgo.StopProducerOnDataLossDetected()),
		transactor: e.client(t, to, kgo.TransactionalID(topic), kgo.TransactionTimeout(15*time.Minute)),
	}
	c.write(t, c.producer, 0)
	protocols := [][]kgo.Opt{{}}
	if e.jars == kafkaJars {
		protocols = append(protocols, []kgo.Opt{kgo.ServerSideBalancer()})
		c.worker = e.startWorker(t, topic+"-jobs")
	}
	for i, options := range protocols {
		consumer := e.client(t, append(options, kgo.ConsumeTopics(topic), kgo.ConsumerGroup(fmt.Sprint(topic, i)), kgo.DisableAutoCommit(),
			kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.SessionTimeout(5*time.Minute))...)
		equal(t, "records", poll(t, consumer, 10), numbers(0, 10))
		succeed(t, consumer.CommitUncommittedOffsets(patient(t)))
		c.consumers = append(c.consumers, consumer)
	}
	succeed(t, c.transactor.BeginTransaction())
	c.write(t, c.transactor, 10)
	return c
}

func (c *liveClients) write(t *testing.T, producer *kgo.Client, first int) {
	t.Helper()
	for _, line := range lines(numbers(first, 10)) {
		succeed(t, producer.ProduceSync(patient(t), kgo.StringRecord(line)).FirstErr())
	}
}

// carryOn requires that each client goes on where it was, as the producer that it was, and then ends them.
func (c *liveClients) carryOn(t *testing.T) {
	t.Helper()
	id, epoch, err := c.producer.ProducerID(patient(t))
	succeed(t, err)
	c.write(t, c.transactor, 20)
	succeed(t, c.transactor.EndTransaction(patient(t), kgo.TryCommit))
	c.write(t, c.producer, 30)
	c.write(t, c.client(t, kgo.DefaultProduceTopic(c.topic)), 40)
	described := must(c.admin.DescribeProducers(patient(t), kadm.TopicsSet{c.topic: {0: {}}}))(t)[c.topic].Partitions[0].ActiveProducers
	equal(t, "the producer's epoch and sequence", []int32{int32(described[id].ProducerEpoch), described[id].LastSequence}, []int32{int32(epoch), 19})
	for _, consumer := range c.consumers {
		equal(t, "records", pollAfterOutage(t, consumer, 40), numbers(10, 40))
		succeed(t, consumer.CommitUncommittedOffsets(patient(t)))
		consumer.Close()
	}
	c.producer.Close()
	c.transactor.Close()
	if c.worker != nil {
		c.worker.carryOn(t)
	}
}

// pollAfterOutage is poll for a consumer that has yet to report that it could not reach the cluster.
func pollAfterOutage(t *testing.T, consumer *kgo.Client, count int) (text string) {
	t.Helper()
	for ctx := patient(t); len(lines(text)) < count; {
		fetches := consumer.PollFetches(ctx)
		fetches.EachError(func(_ string, _ int32, err error) {
			if _, unreached := errors.AsType[*net.OpError](err); !unreached && !errors.Is(err, io.EOF) {
				t.Fatalf("after %q: %v", text, err)
			}
		})
		fetches.EachRecord(func(r *kgo.Record) { text += string(r.Value) + "\n" })
	}
	return text
}
