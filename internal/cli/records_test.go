package cli

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

func TestBytesPassUnchanged(t *testing.T) {
	s := newShell(t, 1)
	const lines = "plain\n\n\x1b[31m\xff\x00\r\n"
	s.feed(lines, "produce lines")
	s.prints("consume lines -e", lines)
	s.prints("consume lines -e --from 1 -n 1", "\n")
	s.prints("consume lines -e --last 1 --raw", "\x1b[31m\xff\x00\r")
	s.prints("consume lines -e --from end", "")
	s.feed(lines, "produce whole --whole -k \xfe -H h=\xfd")
	s.feed(`{"key":"gone","value":null}`+"\n"+`{"value":""}`, "produce whole --json")
	s.prints("consume whole -n 1 --raw -K =", "\xfe="+lines)

	original := s.run("consume whole -e --json")
	s.feed(original, "produce copy --json")
	s.prints("consume copy -e --json", strings.ReplaceAll(original, `"whole"`, `"copy"`))
	s.shows("consume copy -e --json", `.*"keyBase64":"/g==".*"valueBase64":"/Q==".*`, `.*"key":"gone","value":null}`, `.*"key":null,"value":""}`)

	onTerminal, _ := (&consumer{}).format(true)(nil, &kgo.Record{Value: []byte("ž\x1b[31m\xff")})
	equal(t, "on a terminal", string(onTerminal), `ž\x1b[31m\xff`+"\n")
}

func TestBadInputStopsTheProducer(t *testing.T) {
	s := newShell(t, 1)
	s.run("topic create t -c max.message.bytes=2000")
	s.fails("k:1\nk:2\nthree\nk:4\n", "produce t -K :", "line 3")
	s.fails(`{"id":7}`, "produce t --json", `unknown field "id"`)
	s.fails(strings.Repeat("x", 3000), "produce t", "record 1 was not written")
	s.fails("x", "produce t -p 5", "record 1 was not written")
	s.prints("consume t -e", "1\n2\n")
	s.feed(strings.Repeat("small records in batches that fit\n", 500), "produce t")
	s.fails("", "consume missing", "does not exist")
}

func TestInterruptLosesNothingAndInventsNothing(t *testing.T) {
	s := newShell(t, 1, "create.topics=t:1:1")
	s.feed("old\n", "produce t")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var running errgroup.Group
	running.Go(func() error { return s.exec(ctx, nil, io.Discard, "consume t -g g --from end") })
	s.eventually("the group has a position", func() bool {
		out, _ := s.try("", "group describe g --json")
		return strings.Contains(out, `"committed": 1`)
	})
	s.fails("", "group reset g --to start", "inactive")
	interrupt()
	succeed(t, running.Wait())

	ctx, interrupt = context.WithCancel(t.Context())
	defer interrupt()
	in, typing := io.Pipe()
	defer typing.Close()
	running.Go(func() error { return s.exec(ctx, in, io.Discard, "produce t") })
	_, err := typing.Write([]byte("new\nhalf a li"))
	succeed(t, err)
	s.prints("consume t -g g --from end -n 1", "new\n")
	interrupt()
	succeed(t, running.Wait())
	s.prints("consume t -e", "old\nnew\n")
}

func TestUntilEndGetsPastTransactions(t *testing.T) {
	s := newShell(t, 1, "create.topics=t:1:1")
	producer, err := kgo.NewClient(kgo.SeedBrokers(s.cluster.Addrs()...), kgo.TransactionalID("tx"), kgo.DefaultProduceTopic("t"))
	succeed(t, err)
	defer producer.Close()
	for _, value := range []string{"committed", "aborted", "open"} {
		succeed(t, producer.BeginTransaction())
		succeed(t, producer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		if value != "open" {
			succeed(t, producer.EndTransaction(t.Context(), value == "committed"))
		}
	}
	s.prints("consume t -e --read-committed", "committed\n")
	s.prints("consume t -e", "committed\naborted\nopen\n")
}

func TestUntilEndGetsPastAbortedRecordsBeforeAnOpenTransaction(t *testing.T) {
	s := newShell(t, 1, "create.topics=t:1:1")
	s.feed("plain\n", "produce t")
	begin := func(id string) *kgo.Client {
		producer, err := kgo.NewClient(kgo.SeedBrokers(s.cluster.Addrs()...), kgo.TransactionalID(id), kgo.DefaultProduceTopic("t"))
		succeed(t, err)
		t.Cleanup(producer.Close)
		succeed(t, producer.BeginTransaction())
		succeed(t, producer.ProduceSync(t.Context(), kgo.StringRecord(id)).FirstErr())
		return producer
	}
	aborted := begin("aborted")
	begin("open")
	succeed(t, aborted.EndTransaction(t.Context(), kgo.TryAbort))
	s.eventually("the abort's marker", func() bool {
		stable, err := s.client().Admin.ListCommittedOffsets(t.Context(), "t")
		return err == nil && stable["t"][0].Offset == 2
	})
	s.prints("consume t -e --read-committed", "plain\n")
	s.prints("consume t -e --read-committed -g g", "plain\n")
	s.prints("group offsets export g", "t,0,2\n")
}

func TestUntilEndGetsPastACompactedEnd(t *testing.T) {
	s := newShell(t, 1, "log.cleaner.backoff.ms=10", "create.topics=t:1:1:compact:max.compaction.lag.ms=1:delete.retention.ms=1")
	s.feed(`{"key":"a","value":"kept"}`+"\n"+`{"key":"b","value":null}`, "produce t --json")
	s.eventually("the tombstone's removal", func() bool { return s.run("consume t -e") == "kept\n" })
	s.prints("consume t -e --last 1", "")
}

func TestOldRecordsAreCopiedAndRefusalsAreNamed(t *testing.T) {
	s := newShell(t, 1, "create.topics=from:2:1,to:2:1,strict:1:1:delete:message.timestamp.before.max.ms=60000")
	const old = `{"value":"old","timestamp":1000}`
	equal(t, "the report", s.feed(old+"\n\n", "produce from --json -p 1 -z zstd --report"), `{"topic":"from","partition":1,"offset":0}`+"\n")
	s.feed(s.run("consume from -e --json"), "produce to --json --same-partition")
	s.prints(`consume to -e -f %p,%d,%v\n`, "1,1000,old\n")
	s.fails(old, "produce to --json --same-partition", "names no partition")
	s.fails(old, "produce strict --json", "INVALID_TIMESTAMP")
}

func TestARefusalThatIsRetriedIsNamed(t *testing.T) {
	s := newShell(t, 3, "create.topics=t:1:3:delete:min.insync.replicas=3")
	s.feed("all\n", "produce t")
	s.cluster.Stop(3)
	s.fails("one\n", "produce t -X delivery.timeout.ms=2000", "NOT_ENOUGH_REPLICAS")
}

func TestFormats(t *testing.T) {
	s := newShell(t, 1, "create.topics=t:1:1")
	s.feed("a=1\nb=\nc=3", `produce t -f %k=%v\n`)
	s.feed("d=\n", `produce t -f %k=%v\n -Z -H h=x`)
	s.prints(`consume t --from 1 --until 4 -f %o:%k:%v%h{,%k=%v};`, "1:b:;2:c:3;3:d:,h=x;")
	s.shows("consume t -e --json", `.*"key":"b","value":""}`, `.*"key":"d","value":null,.*`)
	s.prints("consume (?!x)t -r --until 1", "1\n")
	s.fails("", "consume t -e -f %z", "--format")
	s.fails("no separator", `produce t -f %k=%v\n`, "record 1")
}

func TestAGroupReadsUntilTheEnd(t *testing.T) {
	s := newShell(t, 1, "create.topics=t:2:1")
	s.feed("a\nb\nc\n", "produce t -p 0")
	s.prints("consume t -g g --until 2", "a\nb\n")
	s.prints("consume t -g g -e -X group.protocol=consumer", "c\n")
	s.prints("consume t -g g -e", "")
	s.prints("consume t -g late -e --from end", "")
	s.feed("d\n", "produce t -p 1")
	s.prints("consume t -g late -e --from end", "d\n")

	// A member that reads nothing holds one partition, which is not ours to wait for.
	s.feed("e\n", "produce t -p 0")
	other, err := kgo.NewClient(kgo.SeedBrokers(s.cluster.Addrs()...), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit(),
		kgo.Balancers(kgo.RangeBalancer()), kgo.HeartbeatInterval(100*time.Millisecond))
	succeed(t, err)
	defer other.Close()
	s.eventually("the other member", func() bool { return strings.Contains(s.run("group list"), "Stable") })
	if got := s.run("consume t -g g -e"); got != "d\n" && got != "e\n" {
		t.Errorf("read %q", got)
	}
	s.shows("group list", `g \w+ \w+ 1`)
}
