package cli

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"sazava/internal/cli/client"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestPositions(t *testing.T) {
	zone := time.FixedZone("", 2*3600)
	now := time.Date(2026, 1, 31, 12, 0, 0, 0, zone)
	for text, want := range map[string]time.Time{
		"7d": now.AddDate(0, 0, -7), "1w1d12h": now.Add(-204 * time.Hour), "1.5d": now.Add(-36 * time.Hour), "-15m": now.Add(-15 * time.Minute),
		"2026-01-31": now.Add(-12 * time.Hour), "2026-01-31 12:00": now, "2026-01-31T12:00:00": now, "2026-01-31T10:00:00Z": now,
		"@" + number(now.UnixMilli()): now,
	} {
		if target, err := parsePosition(text, now); err != nil || *target.Time != want.UnixMilli() {
			t.Errorf("%s: %v, or not %v", text, err, want)
		}
	}
	for _, bad := range []string{"", "d", "31/01/2026", "2026-02-30", "999999999d", "@1769860800", "-3"} {
		if _, err := parsePosition(bad, now); err == nil {
			t.Errorf("%q was taken", bad)
		}
	}
}

func TestErrorsAreJSONUnderJSON(t *testing.T) {
	s := newShell(t, 1)
	_, err := s.try("", "topic describe missing --json")
	for args, want := range map[string]string{
		"topic describe missing --json": `{"code":"UNKNOWN_TOPIC_OR_PARTITION","error":"topic \"missing\" does not exist"}`,
		"topic describe -- --json":      `sazava: topic "missing" does not exist`,
	} {
		var out bytes.Buffer
		Report(&out, strings.Fields(args), err)
		equal(t, args, out.String(), want+"\n")
	}
}

func TestProfiles(t *testing.T) {
	s := newShell(t, 1, "create.topics=t:1:1")
	address, home := s.env["SAZAVA_BOOTSTRAP_SERVER"], t.TempDir()
	s.env = map[string]string{"HOME": home, "SAZAVA_PASSWORD": "hunter2"}
	s.run("profile set plain -b " + address)
	s.run("profile set guarded -b " + address + " --user alice")
	delete(s.env, "SAZAVA_PASSWORD")
	s.shows("topic list --profile plain", "t 1 1 0")
	s.run("profile use guarded")
	s.shows("profile list", "guarded yes "+address+" alice password", "plain - "+address+" - -")
	s.fails("", "topic list", "takes no login")
	s.shows("topic list -b "+address, "t 1 1 0") // The login stays away from brokers that are named.
	s.run("profile set guarded --user= --password=")
	s.shows("topic list", "t 1 1 0")
	s.fails("", "topic list --profile typo", `no profile "typo"`)
	s.fails("", "profile set plain --tls-ca missing.pem", "missing.pem")
	s.run("profile delete guarded")
	equal(t, "those left", len(decode[[]profileSummary](s, "profile list")), 1)
	info, err := os.Stat(filepath.Join(home, ".config", "sazava", "profiles.json"))
	succeed(t, err)
	equal(t, "the file's mode", info.Mode().Perm(), 0o600)
}

func TestTrimAndDelete(t *testing.T) {
	s := newShell(t, 1, "create.topics=t:1:1,tmp-1:1:1,tmp-keep:1:1")
	s.feed(`{"value":"old","timestamp":1000}`+"\n"+`{"value":"a"}`+"\n"+`{"value":"b"}`, "produce t --json")
	s.shows("topic offsets t --at 2020-01-01", "t 0 1")
	s.shows("topic trim t --before end --dry-run", "t 0 0 3")
	s.fails("", "topic trim t --before 30", "ends at offset 3")
	s.fails("", "topic trim t --before 2999-01-01", "in the future")
	s.shows("topic trim t --before 7d", "t 0 0 1")
	s.prints("consume t -e -g g", "a\nb\n")
	s.fails("y\n", "topic delete t __consumer_offsets", "--yes")
	s.fails("", "topic trim __consumer_offsets --before end", "every group's offsets")
	s.fails("", "topic delete -r tmp-(?!keep).*", "this deletes tmp-1:")
	s.fails("", `topic delete -r (x) (?!(.)\1).* -y`, "name the group")
	s.prints("topic delete -r tmp-(?!keep).* __.* -y", "Deleted topic tmp-1.\n")
	s.shows("topic list --internal", "__consumer_offsets 1 1 0", "t 1 1 0", "tmp-keep 1 1 0")
}

func TestGroupOffsets(t *testing.T) {
	s := newShell(t, 1, "create.topics=a:1:1,b:1:1")
	s.feed("1\n2\n3\n", "produce a")
	s.run("group reset g -t a,b --to 1")
	s.prints("group offsets export g", "a,0,1\nb,0,0\n")
	s.shows("group offsets copy g h -t a", "a 0 - 1")
	s.feed("\ufefftopic,partition,offset\r\na, 0, 3\r\n", "group offsets import g -")
	s.shows("group list", "g classic Empty 0", "h classic Empty 2")
	s.fails("a,0,1\na,0,1.5\n", "group offsets import g -", "line 2")
	s.fails("a,4,1\n", "group offsets import g -", `"a" has no partition 4`)
	s.fails("", "group offsets delete g", "--topic")
	s.run("group offsets delete g -t b")
	s.prints("group offsets export g", "a,0,3\n")
}

func TestBrokerSettingsAndQuotas(t *testing.T) {
	s := newShell(t, 1, "create.topics=t:1:1")
	s.run("cluster config set log.retention.ms=5000000")
	s.eventually("the topic inherits", func() bool { return strings.Contains(s.run("topic describe t"), "5000000") })
	s.shows("topic describe t", "retention.ms 5000000 cluster", "retention.bytes -1 default")
	s.run("cluster config set log.retention.ms=6000000 --broker 1")
	s.shows("cluster config list log.retention.ms", "log.retention.ms 6000000 broker")
	s.run("cluster config unset log.retention.ms --broker 1")
	s.shows("cluster config list", "log.retention.ms 5000000 cluster", "node.id 1 file")
	s.fails("", "cluster config set log.retention.ms=1 --broker 7", `no broker "7"`)
	s.fails("", "cluster config list typo", `no setting "typo"`)
	s.shows("cluster disks", `1 /\S+ 1 0 B .*B .*B -`)

	s.run("quota set --for-user alice --default-client producer_byte_rate=10MB request_percentage=12.5")
	s.shows("quota list", `alice \(default\) - producer_byte_rate 10000000`, `alice \(default\) - request_percentage 12.5`)
	s.fails("", "quota set --for-user alice producer_byte_rate=1,5MB", "not a quota with a number")
	s.fails("", "quota set producer_byte_rate=1", "for-user")
	s.run("quota unset --for-user alice --default-client producer_byte_rate request_percentage")
	s.prints("quota list --json", "[]\n")
}

func TestElect(t *testing.T) {
	s := newShell(t, 2, "create.topics=t:1:2", "auto.leader.rebalance.enable=false")
	partition := func() partitionDetail { return decode[topicDetail](s, "topic describe t").Partitions[0] }
	before := partition().Replicas
	refused, err := s.client().Reassign(t.Context(), map[client.Partition][]int32{{Topic: "t"}: {before[1], before[0]}}, false)
	succeed(t, cmp.Or(err, refused[client.Partition{Topic: "t"}]))
	s.eventually("the new order", func() bool { p := partition(); return p.Replicas[0] == before[1] && len(p.InSync) == 2 })
	s.prints("cluster elect t", "Elected 1 new leader.\n")
	s.eventually("the new leader", func() bool { return partition().Leader == before[1] })
	s.prints("cluster elect", "Elected 0 new leaders.\n")
	s.prints("cluster moves --json", "[]\n")
	s.fails("", "cluster elect --unclean", "--yes")
}

func TestTransactions(t *testing.T) {
	s := newShell(t, 1, "create.topics=t:1:1")
	producer, err := kgo.NewClient(kgo.SeedBrokers(s.cluster.Addrs()...), kgo.TransactionalID("tx"), kgo.DefaultProduceTopic("t"))
	succeed(t, err)
	defer producer.Close()
	succeed(t, producer.BeginTransaction())
	succeed(t, producer.ProduceSync(t.Context(), kgo.StringRecord("open")).FirstErr())
	s.feed("behind\n", "produce t")
	s.shows("transaction list --open", `tx Ongoing \d+ 0 1 \d+s \S+ 1`)
	s.shows("txn describe tx", "t 0")
	s.shows("txn producers t", `t 0 \d+ 0 0 \d+s 0`)
	s.prints("txn hanging --idle 0s --json", "[]\n")
	s.fails("", "txn abort -t t -p 0 --offset 0", "not hanging")
	s.fails("", "txn abort typo", "does not exist")
	s.run("txn abort tx")
	s.prints("consume t -e --read-committed", "behind\n")
	s.prints("txn list --open --json", "[]\n")
	if producer.EndTransaction(t.Context(), kgo.TryCommit) == nil {
		t.Error("the producer could still commit")
	}
}
