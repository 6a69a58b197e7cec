package broker

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	clientv3 "go.etcd.io/etcd/client/v3"
)

var newFixture = flag.String("fixture", "", "write a new folder of this name in "+fixturesFolder)

// TestWriteFixture adds a fixture. Those that exist are never rewritten.
func TestWriteFixture(t *testing.T) {
	if *newFixture == "" {
		t.Skip("needs -fixture")
	}
	fixture, dir := filepath.Join(fixturesFolder, *newFixture), t.TempDir()
	must(t, os.Mkdir(fixture, 0o755))

	store, tier := newObjectStore(t)
	overrides := slices.Concat(fixtureSettings(dir, tier...), streamsAtOnce, fixtureRegistry)
	b := startBroker(t, append(overrides, "log.cleaner.enable=true", "log.cleaner.backoff.ms=10")...)
	createTieredTopic(t, b, "tiered", 1)
	createTopic(t, b, "plain", 2, "segment.ms=1000")
	createTopic(t, b, "transactional", 1, "segment.ms=1000")
	createTopic(t, b, "compacted", 1, "cleanup.policy=compact", "segment.ms=1000", "min.cleanable.dirty.ratio=0")
	w := &fixtureWriter{t: t, now: time.Now().Add(-time.Minute)}
	w.produce(w.client(b), "compacted", "a=old", "b=old", "gone=old", "a=new", "gone", "b=new", "c=new")
	eventually(t, "compaction", func() bool { return len(readAll(t, b, "compacted", 0, false)) == 4 })
	for round, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.ZstdCompression()} {
		must(t, b.Close())
		must(t, os.Remove(filepath.Join(dir, "clean-shutdown"))) // a sole replica begins an epoch after a crash
		b = startBroker(t, overrides...)
		w.produce(w.client(b, kgo.ProducerBatchCompression(codec)), "plain", "short=", "long="+strings.Repeat("na", 40), "none")
		w.transact(b)
		awaitOffloaded(t, b, "tiered", int64(4*round+4))
	}
	w.administer(b)
	w.joinGroups(b)
	w.joinStreams(b)
	w.registerSchemas(b)
	w.finishTier(b, store)
	due := w.share(b)
	createTopic(t, b, "journaled", 1)
	w.produce(w.client(b), "journaled", "torn=1", "lost=2")
	contents := inventory(t, b) + due
	saveCrashed(t, dir, filepath.Join(fixture, fixtureCrashed))
	must(t, b.Close())

	must(t, os.WriteFile(filepath.Join(fixture, fixtureContents), []byte(contents), 0o644))
	must(t, os.WriteFile(filepath.Join(fixture, fixtureKeys), dumpKeys(t, dir), 0o644))
	saveLogs(t, dir, filepath.Join(fixture, fixtureData))
	for _, key := range store.Keys("") {
		path := filepath.Join(fixture, fixtureBucket, key)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, store.Object(key), 0o644))
	}
}

func saveLogs(t *testing.T, dir, to string) {
	must(t, os.CopyFS(to, os.DirFS(dir)))
	must(t, os.RemoveAll(filepath.Join(to, metadataFolder)))
	must(t, os.RemoveAll(filepath.Join(to, ".reserve"))) // megabytes of nothing
}

// saveCrashed copies the directory of a running broker, and leaves the records of "journaled" only in the journal.
func saveCrashed(t *testing.T, dir, to string) {
	saveLogs(t, dir, to)
	must(t, os.Truncate(filepath.Join(to, "journaled-0", "00000000000000000000.log"), 30))
	// The zeros that were written ahead are left out, but for more than an entry can end with.
	path := filepath.Join(to, "journal.1")
	journal, err := os.ReadFile(path)
	must(t, err)
	must(t, os.Truncate(path, int64(len(bytes.TrimRight(journal, "\x00"))+1024)))
}

// dumpKeys keeps each value's bytes, and ends with the revision that etcd had reached.
func dumpKeys(t *testing.T, dir string) (text []byte) {
	withStoredEtcd(t, dir, func(client *clientv3.Client) {
		all, err := client.Get(testContext(t), "/sazava/", clientv3.WithPrefix())
		must(t, err)
		text = []byte("[\n")
		for _, kv := range all.Kvs {
			if kv.Lease == 0 {
				text = fmt.Appendf(text, "{\"key\":%q,\"revision\":%d,\"value\":%s},\n", kv.Key, kv.ModRevision, kv.Value)
			}
		}
		text = fmt.Appendf(text, "{\"key\":\"/end\",\"revision\":%d,\"value\":{}}\n]\n", all.Header.Revision)
	})
	return text
}

type fixtureWriter struct {
	t *testing.T
	// now runs fast, so that segments roll.
	now time.Time
}

func (w *fixtureWriter) client(b *Broker, opts ...kgo.Opt) *kgo.Client {
	return newClient(w.t, b, append(opts, kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
}

// produce writes records such as "a=1" to partition 0, where "a" alone is a tombstone.
func (w *fixtureWriter) produce(client *kgo.Client, topic string, texts ...string) {
	for _, text := range texts {
		w.now = w.now.Add(600 * time.Millisecond)
		key, value, hasValue := strings.Cut(text, "=")
		record := &kgo.Record{Topic: topic, Key: []byte(key), Timestamp: w.now, Headers: []kgo.RecordHeader{{Key: "h", Value: []byte(key)}}}
		if hasValue {
			record.Value = []byte(value)
		}
		must(w.t, client.ProduceSync(testContext(w.t), record).FirstErr())
	}
}

func (w *fixtureWriter) transact(b *Broker) {
	client := w.client(b, kgo.TransactionalID("writer"))
	for _, commit := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} {
		must(w.t, client.BeginTransaction())
		w.produce(client, "transactional", fmt.Sprint("committed=", commit))
		w.produce(client, "tiered", fmt.Sprint("committed=", commit))
		id, epoch, err := client.ProducerID(testContext(w.t))
		must(w.t, err)
		offset := map[kgo.TransactionEndTry]int64{kgo.TryAbort: 99, kgo.TryCommit: 3}[commit]
		resp, err := (&kmsg.TxnOffsetCommitRequest{
			TransactionalID: "writer", ProducerID: id, ProducerEpoch: epoch, Group: "transactional", Generation: -1,
			Topics: []kmsg.TxnOffsetCommitRequestTopic{{
				Topic: "plain", TopicID: b.image().Topic("plain").ID, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset}},
			}},
		}).RequestWith(testContext(w.t), client)
		must(w.t, err)
		wantCode(w.t, resp.Topics[0].Partitions[0].ErrorCode, nil)
		must(w.t, client.EndTransaction(testContext(w.t), commit))
	}
	transactor{t: w.t, b: b, id: "writer"}.awaitState("CompleteCommit")
}

// administer leaves the outcome of each request to show in the contents.
func (w *fixtureWriter) administer(b *Broker) {
	ctx, admin := testContext(w.t), kadm.NewClient(newClient(w.t, b))
	_, err := admin.DeleteRecords(ctx, kadm.Offsets{"plain": {0: {Topic: "plain", At: 1}}})
	must(w.t, err)
	_, err = admin.AlterBrokerConfigs(ctx, []kadm.AlterConfig{{Name: "message.max.bytes", Value: new("2000000")}})
	must(w.t, err)
	_, err = admin.CreateACLs(ctx, kadm.NewACLs().Allow("User:alice").AllowHosts("*").Topics("pla").
		ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead))
	must(w.t, err)
	_, err = admin.AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
		Entity: kadm.ClientQuotaEntity{{Type: "user", Name: new("alice")}}, Ops: []kadm.AlterClientQuotaOp{{Key: "producer_byte_rate", Value: 1024}},
	}})
	must(w.t, err)
	_, err = admin.AlterUserSCRAMs(ctx, nil, []kadm.UpsertSCRAM{{User: "alice", Mechanism: kadm.ScramSha256, Iterations: 4096, Password: fixturePassword}})
	must(w.t, err)
}

// joinGroups leaves a member, and its offsets, in a group of each protocol.
func (w *fixtureWriter) joinGroups(b *Broker) {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{"plain"}}
	assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: "plain", Partitions: []int32{0, 1}}}}
	joined := request(w.t, b, &kmsg.JoinGroupRequest{
		Version: 3, Group: "classic", SessionTimeoutMillis: 600_000, RebalanceTimeoutMillis: 600_000, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}},
	})
	wantCode(w.t, joined.ErrorCode, nil)
	wantCode(w.t, request(w.t, b, &kmsg.SyncGroupRequest{
		Version: 2, Group: "classic", Generation: joined.Generation, MemberID: joined.MemberID,
		GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: joined.MemberID, MemberAssignment: assignment.AppendTo(nil)}},
	}).ErrorCode, nil)
	w.commit(b, "classic", joined.MemberID, joined.Generation, 4)

	beat := request(w.t, b, &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: "consumer", MemberID: "member", RebalanceTimeoutMillis: 600_000,
		SubscribedTopicNames: []string{"plain"}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	})
	wantCode(w.t, beat.ErrorCode, nil)
	w.commit(b, "consumer", "member", beat.MemberEpoch, 7)
}

func (w *fixtureWriter) commit(b *Broker, group, member string, generation int32, offset int64) {
	wantCode(w.t, request(w.t, b, &kmsg.OffsetCommitRequest{
		Version: 9, Group: group, MemberID: member, Generation: generation,
		Topics: []kmsg.OffsetCommitRequestTopic{{
			Topic: "plain", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: 2, Metadata: new("a note")}},
		}},
	}).Topics[0].Partitions[0].ErrorCode, nil)
}
