package settings

import (
	"reflect"
	"testing"
	"time"
)

func TestRowsAreSound(t *testing.T) {
	for _, table := range [][]setting{new(Server).table(), new(Topic).table(), groupTable(new(Server).groupKinds())} {
		if key, ok := repeated(table, func(s setting) string { return s.key }); ok {
			t.Errorf("%s is declared twice", key)
		}
		for _, row := range table {
			if row.def == unset {
				continue
			}
			if err := row.parse(row.def); err != nil {
				t.Errorf("the default is refused: %v", err)
			}
		}
	}
}

// A topic or group repeats the default of the broker setting that supplies it,
// and describing it relies on the two being equal.
func TestInheritedDefaultsAgree(t *testing.T) {
	brokerRows := new(Server).table()
	for _, row := range append(new(Topic).table(), groupTable(new(Server).groupKinds())...) {
		if len(row.inherits) == 0 {
			continue
		}
		weakest := row.inherits[len(row.inherits)-1]
		source, _ := find(brokerRows, weakest.key)
		equal(t, row.key, weakest.convert(source.def), row.def)
	}
}

// Copying a row and forgetting to change its field is the likely slip.
func TestEachRowHasItsOwnField(t *testing.T) {
	owners := map[string]string{}
	for i, row := range new(Server).table() {
		var s Server
		if !s.table()[i].value.set("2000000") && !s.table()[i].value.set("true") && !s.table()[i].value.set("2") {
			continue
		}
		for _, field := range reflect.VisibleFields(reflect.TypeFor[Server]()) {
			if !field.IsExported() || field.Anonymous {
				continue
			}
			for _, name := range setFields(field.Name, reflect.ValueOf(s).FieldByIndex(field.Index)) {
				if owner, taken := owners[name]; taken {
					t.Errorf("%s and %s both set %s", owner, row.key, name)
				}
				owners[name] = row.key
			}
		}
	}
	equal(t, "a known pair", owners["NumPartitions"], "num.partitions")
}

// setFields names what is not zero in a value, down to the fields of its structs.
func setFields(name string, v reflect.Value) (names []string) {
	if v.IsZero() {
		return nil
	} else if v.Kind() != reflect.Struct {
		return []string{name}
	}
	for i := range v.NumField() {
		names = append(names, setFields(name+"."+v.Type().Field(i).Name, v.Field(i))...)
	}
	return names
}

func TestTimeFamilies(t *testing.T) {
	for given, want := range map[string][4]int64{
		"":                      {168 * hourMs, 168 * hourMs, 0, 1<<63 - 1},
		"log.retention.hours=3": {3 * hourMs, 168 * hourMs, 0, 1<<63 - 1},
		"log.retention.hours=-1 log.roll.hours=2 log.roll.jitter.hours=1 log.flush.scheduler.interval.ms=9":    {-1, 2 * hourMs, hourMs, 9},
		"log.retention.hours=3 log.retention.minutes=2 log.roll.hours=2 log.roll.ms=5":                         {2 * minuteMs, 5, 0, 1<<63 - 1},
		"log.retention.minutes=2 log.retention.ms=7 log.flush.scheduler.interval.ms=9 log.flush.interval.ms=8": {7, 168 * hourMs, 0, 8},
	} {
		topic := server(t, given).Topic(nil)
		equal(t, given, [4]int64{topic.RetentionMs, topic.SegmentMs, topic.SegmentJitterMs, topic.FlushMs}, want)
	}
}

func TestLevelsOfPrecedence(t *testing.T) {
	base := server(t, "log.retention.hours=1 log.cleaner.backoff.ms=1")
	cluster := base.WithDynamic(pairs("log.retention.ms=2 log.cleaner.backoff.ms=2"), nil)
	broker := cluster.WithDynamic(pairs("log.retention.ms=2"), pairs("log.retention.ms=3 log.cleaner.backoff.ms=3"))
	cleared := broker.WithDynamic(nil, nil)

	equal(t, "retention", []int64{
		base.Topic(nil).RetentionMs, cluster.Topic(nil).RetentionMs, broker.Topic(nil).RetentionMs,
		broker.Topic(pairs("retention.ms=4")).RetentionMs, broker.Topic(nil).RetentionMs, cleared.Topic(nil).RetentionMs,
	}, []int64{hourMs, 2, 3, 4, 3, hourMs})
	equal(t, "backoff", []time.Duration{base.LogCleanerBackoff, cluster.LogCleanerBackoff, broker.LogCleanerBackoff, cleared.LogCleanerBackoff},
		[]time.Duration{1e6, 2e6, 3e6, 1e6})
	equal(t, "shared", base.Topic(nil) == base.Topic(map[string]string{}), true)
}

func TestUnusableStoredValuesArePassedOver(t *testing.T) {
	base := server(t, "log.retention.ms=5")
	stored := pairs("log.retention.ms=soon num.partitions=9 from.the.future=1")
	equal(t, "broker", base.WithDynamic(stored, pairs("min.insync.replicas=2")).DescribeBroker(), base.DescribeBroker())
	equal(t, "topic", base.Topic(pairs("retention.ms=soon cleanup.policy=compact,shred from.the.future=1")), base.Topic(nil))
}

func TestTopicOverrides(t *testing.T) {
	s := server(t, "")
	want := *s.Topic(nil)
	want.Delete, want.Compact, want.LogAppendTime = false, true, true
	want.LeaderThrottledReplicas = ThrottledReplicas{Replicas: []Replica{{0, 1}, {2, 3}}}
	want.FollowerThrottledReplicas = ThrottledReplicas{All: true}
	equal(t, "topic", *s.Topic(pairs(`cleanup.policy=compact message.timestamp.type=LogAppendTime
		leader.replication.throttled.replicas=0:1,2:3 follower.replication.throttled.replicas=*`)), want)
}

func TestGroupOverrides(t *testing.T) {
	s := server(t, "group.consumer.heartbeat.interval.ms=6000")
	equal(t, "group", s.Group(pairs("consumer.session.timeout.ms=50000")), Group{50 * time.Second, 6 * time.Second, time.Second})
}
