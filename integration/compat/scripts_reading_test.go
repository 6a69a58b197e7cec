//go:build compat

package compat

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// These calls change nothing, so both sides read one broker and its files, and times and ids are compared too.
func TestScriptNamesReadAsKafkasTools(t *testing.T) {
	c := startSite(t, 1, "group.initial.rebalance.delay.ms=0", "offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1")
	c.createTopic(t, "mixed", 1, 1, "index.interval.bytes=1")
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		producer := c.client(t, kgo.DefaultProduceTopic("mixed"), kgo.ProducerBatchCompression(codec))
		succeed(t, producer.ProduceSync(patient(t),
			&kgo.Record{Key: []byte("k"), Value: []byte(strings.Repeat("long ", 50)), Headers: []kgo.RecordHeader{{Key: "a"}, {Key: "b"}}},
			&kgo.Record{Key: []byte{}}).FirstErr())
	}
	for group, protocol := range map[string]kgo.Opt{"clas\"sic\x01": kgo.InstanceID("first"), "modern": kgo.ServerSideBalancer()} {
		member := c.client(t, kgo.ConsumerGroup(group), kgo.ConsumeTopics("mixed"), kgo.DisableAutoCommit(), protocol)
		poll(t, member, 10)
		succeed(t, member.CommitUncommittedOffsets(patient(t)))
		member.Close()
	}
	for _, id := range []string{"committed", "aborted", "open"} {
		producer := c.client(t, kgo.DefaultProduceTopic("mixed"), kgo.TransactionalID(id), kgo.TransactionTimeout(10*time.Minute))
		succeed(t, producer.BeginTransaction())
		succeed(t, producer.ProduceSync(patient(t), kgo.StringRecord(id)).FirstErr())
		if id != "open" {
			succeed(t, producer.EndTransaction(patient(t), id == "committed"))
		}
	}
	c.stop(t, 1) // This writes the snapshots, and leaves the segments whole.
	files := t.TempDir()
	succeed(t, os.CopyFS(files, os.DirFS(c.Node(1).DataDir())))
	c.restart(t)
	first := func(topic, kind string) string {
		return must(filepath.Glob(filepath.Join(files, topic+"-0", "*."+kind)))(t)[0]
	}
	damaged := filepath.Join(t.TempDir(), "00000000000000000000.log")
	content := must(os.ReadFile(first("mixed", "log")))(t)
	content[100]++
	succeed(t, os.WriteFile(damaged, content[:len(content)-5], 0o600))

	const formatter = " --partition 0 --offset earliest --timeout-ms 2000 --formatter org.apache.kafka.tools.consumer."
	calls := parseToolCalls([]string{
		"dump-log --files " + first("mixed", "log"),
		"dump-log --print-data-log --files " + first("mixed", "log"),
		"dump-log --deep-iteration --max-bytes 500 --files " + first("mixed", "log"),
		"dump-log --print-data-log --skip-record-metadata --files " + first("mixed", "log"),
		"dump-log --print-data-log --files " + damaged,
		"dump-log --files " + strings.Join([]string{first("mixed", "index"), first("mixed", "timeindex"), first("mixed", "txnindex"), first("mixed", "snapshot")}, ","),
		"dump-log --index-sanity-check --files " + first("mixed", "index") + "," + first("mixed", "timeindex"),
		"dump-log --verify-index-only --files " + first("mixed", "index"),
		"dump-log --offsets-decoder --files " + first("__consumer_offsets", "log"),
		"dump-log --transaction-log-decoder --files " + first("__transaction_state", "log"),
		"console-consumer --topic __consumer_offsets" + formatter + "OffsetsMessageFormatter",
		"console-consumer --topic __consumer_offsets" + formatter + "GroupMetadataMessageFormatter",
		"console-consumer --topic __transaction_state" + formatter + "TransactionLogMessageFormatter",
		"~ transactions list",
		"transactions list --transactional-id-pattern op.* --duration-filter 0",
		"% transactions describe --transactional-id open",
		"~ transactions describe-producers --topic mixed --partition 0",
		"transactions find-hanging --topic mixed --max-transaction-timeout 0",
		"log-dirs --describe --topic-list mixed",
	})
	wants := runInOneJVM(t, c, calls)
	for i, want := range wants {
		if want.status != 0 || want.stdout == "" {
			t.Errorf("%s: Kafka's tool gave nothing to compare with: %s", calls[i].line, want.stderr)
		}
		calls[i].exact = true
	}
	runNatively(t, c, calls, wants)
}
