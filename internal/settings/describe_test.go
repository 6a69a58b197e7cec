package settings

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// described prints an entry as name=value, its source, then each synonym's source.
func described(entries []Entry, name string) string {
	i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name })
	if i < 0 {
		return "absent"
	}
	entry, value := entries[i], "null"
	if entry.Value != nil {
		value = *entry.Value
	}
	words := []string{fmt.Sprintf("%s %s source=%d", value, entry.Type, entry.Source)}
	if entry.ReadOnly {
		words = append(words, "read-only")
	}
	if entry.Sensitive {
		words = append(words, "sensitive")
	}
	for _, synonym := range entry.Synonyms {
		words = append(words, fmt.Sprintf("%d:%s=%s", synonym.Source, synonym.Name, synonym.Value))
	}
	return strings.Join(words, " ")
}

// The expectations for Kafka's own keys are what Kafka 4.4 answers.
func TestDescribe(t *testing.T) {
	base := server(t, "log.retention.hours=3 broker.id=4 etcd.endpoints=e:2379")
	live := base.WithDynamic(pairs("log.retention.ms=1000"), pairs("log.retention.ms=2000"))
	const chain = " 2:log.retention.ms=2000 3:log.retention.ms=1000 4:log.retention.hours=3 5:log.retention.hours=168"
	untidy := base.DescribeTopic(map[string]string{
		"cleanup.policy": "compact, compact", "preallocate": "TRUE", "min.cleanable.dirty.ratio": "1", "segment.ms": " 007",
	})
	for _, c := range []struct {
		entries    []Entry
		name, want string
	}{
		{base.DescribeTopic(nil), "retention.ms", "10800000 LONG source=5"},
		{base.DescribeTopic(nil), "cleanup.policy", "delete LIST source=5 5:log.cleanup.policy=delete"},
		{base.DescribeTopic(nil), "leader.replication.throttled.replicas", " LIST source=5"},
		{live.DescribeTopic(nil), "retention.ms", "2000 LONG source=2" + chain},
		{live.DescribeTopic(pairs("retention.ms=7")), "retention.ms", "7 LONG source=1 1:retention.ms=7" + chain},
		{untidy, "cleanup.policy", "compact LIST source=1 1:cleanup.policy=compact 5:log.cleanup.policy=delete"},
		{untidy, "preallocate", "true BOOLEAN source=1 1:preallocate=true 5:log.preallocate=false"},
		{untidy, "min.cleanable.dirty.ratio", "1.0 DOUBLE source=1 1:min.cleanable.dirty.ratio=1.0 5:log.cleaner.min.cleanable.ratio=0.5"},
		{untidy, "segment.ms", "7 LONG source=1 1:segment.ms=7"},
		{base.DescribeBroker(), "log.retention.ms", "null LONG source=5"},
		{base.DescribeBroker(), "log.retention.hours", "3 INT source=4 read-only 4:log.retention.hours=3 5:log.retention.hours=168"},
		{base.DescribeBroker(), "node.id", "4 INT source=5 read-only 5:node.id=1"},
		{base.DescribeBroker(), "etcd.endpoints", "null LIST source=4 read-only sensitive"},
		{live.DescribeBroker(), "log.retention.ms", "2000 LONG source=2" + chain},
		{live.DescribeCluster(), "log.retention.ms", "1000 LONG source=3 3:log.retention.ms=1000"},
		{live.DescribeCluster(), "log.retention.hours", "absent"},
		{
			base.DescribeGroup(pairs("consumer.session.timeout.ms=50000")), "consumer.session.timeout.ms",
			"50000 INT source=8 8:consumer.session.timeout.ms=50000 5:group.consumer.session.timeout.ms=45000",
		},
	} {
		equal(t, c.name, described(c.entries, c.name), c.want)
	}
}

// MirrorMaker and backup tools send back what they were told.
func TestDescribedTopicIsValid(t *testing.T) {
	s := server(t, "log.retention.hours=-1")
	configs := map[string]string{}
	entries := s.DescribeTopic(nil)
	FillDefault(entries, "min.insync.replicas", 2)
	for _, entry := range entries {
		configs[entry.Name] = *entry.Value
	}
	equal(t, "Kafka 4.4's settings, and write.caching", len(configs), 38)
	equal(t, "error", s.ValidateTopic(configs), nil)
	equal(t, "effect", s.Topic(configs), s.Topic(pairs("min.insync.replicas=2")))
}
