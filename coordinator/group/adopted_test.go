package group

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/shard"
	"sazava/internal/metadata"
	"sazava/internal/metadata/metadatatest"
)

func TestOffsetsWithNoTopicIDLastAsLongAsTheAdoptedTopic(t *testing.T) {
	w := newWorld(t)
	w.setTopic("orders", 2)
	adopted := *w.image.Topic("orders")
	adopted.Adopted = true
	w.image = metadatatest.With(w.image, func(d *metadata.Draft) { d.SetTopic("orders", &adopted) })
	for version := range int16(2) {
		key := kmsg.OffsetCommitKey{Version: version, Group: "g", Topic: "orders", Partition: int32(version)}
		value := kmsg.OffsetCommitValue{Version: 3 * version, Offset: 7, LeaderEpoch: 2, CommitTimestamp: w.now.UnixMilli()}
		w.append(logEntry{Record: shard.Record{Key: key.AppendTo(nil), Value: value.AppendTo(nil)}, at: shard.Position{ProducerID: shard.NoProducer}})
	}
	w.reload()
	fetch := func() []Offset {
		all := &Fetch{Group: "g", All: true}
		w.must(w.machine.Fetch(all))
		return all.Offsets
	}
	if got := fetch(); len(got) != 2 || got[0].Offset != 7 || got[0].LeaderEpoch != -1 || got[1].LeaderEpoch != 2 || got[1].TopicID != adopted.ID {
		t.Errorf("the group has %+v", got)
	}
	w.setTopic("orders", 0)
	w.setTopic("orders", 2)
	if got := fetch(); len(got) != 0 {
		t.Errorf("a new topic of that name has %+v", got)
	}
}
