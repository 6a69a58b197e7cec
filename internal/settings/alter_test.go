package settings

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/kafkaerr"
)

// changes reads words such as set:a=1, delete:a, append:a=1 and subtract:a=1.
func changes(text string) []Change {
	ops := map[string]kmsg.IncrementalAlterConfigOp{"set": 0, "delete": 1, "append": 2, "subtract": 3, "shuffle": 7}
	var all []Change
	for word := range strings.FieldsSeq(text) {
		op, rest, _ := strings.Cut(word, ":")
		change := Change{Key: rest, Op: ops[op]}
		if key, value, ok := strings.Cut(rest, "="); ok {
			change.Key, change.Value = key, &value
		}
		all = append(all, change)
	}
	return all
}

func TestAlter(t *testing.T) {
	s := server(t, "")
	compacting := server(t, "log.cleanup.policy=compact")
	for _, c := range []struct {
		alter                  Alter
		current, changes, want string
	}{
		{s.AlterTopic, "retention.ms=1 segment.ms=2", "set:retention.ms=3 delete:segment.ms delete:unknown", "retention.ms=3"},
		{s.AlterTopic, "", "append:cleanup.policy=compact", "cleanup.policy=delete,compact"},
		{compacting.AlterTopic, "", "append:cleanup.policy=compact", "cleanup.policy=compact"},
		{s.AlterTopic, "cleanup.policy=delete,compact", "subtract:cleanup.policy=compact,delete", "cleanup.policy="},
		{s.AlterTopic, "", "append:leader.replication.throttled.replicas=0:1,0:2", "leader.replication.throttled.replicas=0:1,0:2"},
		{s.AlterGroup, "", "set:consumer.session.timeout.ms=50000", "consumer.session.timeout.ms=50000"},
		{s.AlterCluster, "", "set:min.insync.replicas=2 append:log.cleanup.policy=compact", "min.insync.replicas=2 log.cleanup.policy=delete,compact"},
		{compacting.AlterBroker, "", "append:log.cleanup.policy=delete", "log.cleanup.policy=compact,delete"},
		{s.AlterBroker, "", "set:log.cleaner.threads=2 delete:log.retention.hours", "log.cleaner.threads=2"},
		{s.AlterBroker, "", "set:sasl.kerberos.min.time.before.relogin=58000", "sasl.kerberos.min.time.before.relogin=58000"},
	} {
		current := pairs(c.current)
		got, err := c.alter(current, changes(c.changes))
		equal(t, c.changes+": error", err, nil)
		equal(t, c.changes, got, pairs(c.want))
		equal(t, c.changes+": the input", current, pairs(c.current))
	}
}

func TestAlterRefusals(t *testing.T) {
	s := server(t, "log.cleaner.max.compaction.lag.ms=10")
	for _, c := range []struct {
		alter   Alter
		changes string
		want    *kerr.Error
	}{
		{s.AlterTopic, "set:retention.mss=1", kerr.InvalidConfig},
		{s.AlterTopic, "set:retention.ms=-2", kerr.InvalidConfig},
		{s.AlterTopic, "set:segment.bytes=13", kerr.InvalidConfig},
		{s.AlterTopic, "set:compression.gzip.level=0", kerr.InvalidConfig},
		{s.AlterTopic, "set:compression.type=brotli", kerr.InvalidConfig},
		{s.AlterTopic, "set:remote.storage.enable=true", kerr.InvalidConfig},
		{s.AlterTopic, "set:leader.replication.throttled.replicas=*,0:1", kerr.InvalidConfig},
		{s.AlterTopic, "set:leader.replication.throttled.replicas=" + strings.Repeat("0:1,", 9000), kerr.InvalidConfig},
		{s.AlterTopic, "set:min.compaction.lag.ms=11", kerr.InvalidConfig},
		{s.AlterTopic, "append:retention.ms=1", kerr.InvalidConfig},
		{s.AlterTopic, "append:cleanup.policy=shred", kerr.InvalidConfig},
		{s.AlterTopic, "set:retention.ms", kerr.InvalidRequest},
		{s.AlterTopic, "set:retention.ms=1 delete:retention.ms", kerr.InvalidRequest},
		{s.AlterTopic, "shuffle:retention.ms=1", kerr.InvalidRequest},
		{s.AlterGroup, "set:consumer.session.timeout.ms=5", kerr.InvalidConfig},
		{s.AlterGroup, "set:share.isolation.level=snapshot", kerr.InvalidConfig},
		{s.AlterBroker, "set:unknown=1", kerr.InvalidConfig},
		{s.AlterBroker, "set:min.insync.replicas=2", kerr.InvalidConfig},
		{s.AlterBroker, "set:unclean.leader.election.enable=true", kerr.InvalidConfig},
		{s.AlterBroker, "set:log.retention.hours=1", kerr.InvalidRequest},
		{s.AlterBroker, "set:log.retention.ms=x", kerr.InvalidRequest},
		{s.AlterCluster, "set:num.partitions=3", kerr.InvalidRequest},
		{s.AlterCluster, "set:log.cleaner.min.compaction.lag.ms=11", kerr.InvalidConfig},
	} {
		all := changes(c.changes)
		_, err := c.alter(nil, all)
		if kafkaerr.Code(err) != c.want.Code || !strings.Contains(err.Error(), all[0].Key) {
			t.Errorf("%.80s: got %v, want %s that names the key", c.changes, err, c.want.Message)
		}
	}
}
