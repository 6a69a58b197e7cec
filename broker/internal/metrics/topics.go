package metrics

import (
	"maps"
	"sync"

	"sazava/internal/metadata"
	"sazava/replication/partition"
	"sazava/storage"
)

// namedTopicsMax bounds the topics with series of their own.
const namedTopicsMax = 500

// topics keeps the totals, so that they do not fall when a replica moves away.
type topics struct {
	mu sync.Mutex
	// A topic stays in named until it is deleted.
	named map[string]*topicTotals
	rest  topicTotals
}

type topicTotals struct {
	partition.Traffic
	size int64
}

// totalsOf gives a topic series of its own if it is entitled and there is room.
func (t *topics) totalsOf(topic string, entitled bool) *topicTotals {
	if totals := t.named[topic]; totals != nil {
		return totals
	}
	if !entitled || len(t.named) >= namedTopicsMax {
		return &t.rest
	}
	t.named[topic] = new(topicTotals)
	return t.named[topic]
}

func (t *topics) update(b *Broker, image *metadata.Image, dirs []storage.DirInfo, names bool) {
	if t.named == nil {
		t.named = map[string]*topicTotals{}
	}
	maps.DeleteFunc(t.named, func(name string, totals *topicTotals) bool {
		totals.size = 0
		return image.Topic(name) == nil
	})
	t.rest.size = 0
	b.TakeTraffic(func(topic string, more partition.Traffic) {
		totals := t.totalsOf(topic, names && more != partition.Traffic{})
		totals.RecordsIn += more.RecordsIn
		totals.BytesIn += more.BytesIn
		totals.BytesOut += more.BytesOut
		totals.BytesReplicated += more.BytesReplicated
	})
	for _, dir := range dirs {
		for _, log := range dir.Logs {
			// Idle topics take half the room at most, so that one that gets busy later finds some.
			t.totalsOf(log.Topic, names && len(t.named) < namedTopicsMax/2).size += log.Size
		}
	}
}

func (t *topics) collect(out sink, b *Broker, image *metadata.Image, dirs []storage.DirInfo, names bool) {
	records := out.counter("topic_records_in_total", "Records appended as the leader.", "topic")
	in := out.counter("topic_bytes_in_total", "Bytes appended as the leader, as they were sent.", "topic")
	sent := out.counter("topic_bytes_out_total", "Bytes of records sent to consumers.", "topic")
	replicated := out.counter("topic_replication_bytes_out_total", "Bytes of records sent to followers.", "topic")
	size := out.gauge("topic_size_bytes", "Size of the topic's logs on this broker.", "topic")
	report := func(topic string, totals *topicTotals) {
		records.set(totals.RecordsIn, topic)
		in.set(totals.BytesIn, topic)
		sent.set(totals.BytesOut, topic)
		replicated.set(totals.BytesReplicated, topic)
		size.set(totals.size, topic)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.update(b, image, dirs, names)
	for name, totals := range t.named {
		report(name, totals)
	}
	report(other, &t.rest)
}
