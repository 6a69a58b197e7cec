package group

import (
	"maps"
	"slices"
	"strings"

	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
	"sazava/internal/metadata"
)

type offsetTable map[metadata.TopicPartition]*storedOffset

type storedOffset struct {
	record.Offset
	// position is the record's own offset. Of two commits the later in the log
	// wins, whenever a transaction's marker comes.
	position int64
}

// set takes a key whose topic is borrowed memory.
func (t offsetTable) set(tp metadata.TopicPartition, offset storedOffset) {
	stored := t[tp]
	if stored == nil {
		stored = new(storedOffset)
		tp.Topic = strings.Clone(tp.Topic)
		t[tp] = stored
	}
	*stored = offset
}

func (m *Machine) replayOffset(key record.Key, value []byte, at shard.Position) error {
	g, tp := m.groups[key.Group], metadata.TopicPartition{Topic: key.Name, Partition: key.Partition}
	if value == nil {
		if g != nil {
			m.forgetOffset(g, tp)
		}
		return nil
	}
	offset, err := record.ReadOffset(value)
	if err != nil {
		return err
	}
	if g == nil {
		g = m.groupOrNew(strings.Clone(key.Group))
	}
	table := g.offsets
	if at.ProducerID != shard.NoProducer {
		table = m.pendingTable(g, at.ProducerID)
	}
	g.offsetBytes += offsetSize(tp.Topic, offset.Metadata) - table[tp].size(tp.Topic)
	table.set(tp, storedOffset{offset, at.Offset})
	return nil
}

func (m *Machine) pendingTable(g *group, producerID int64) offsetTable {
	if g.pending[producerID] == nil {
		if g.pending == nil {
			g.pending = map[int64]offsetTable{}
		}
		if m.pendingGroups[producerID] == nil {
			m.pendingGroups[producerID] = map[*group]bool{}
		}
		g.pending[producerID], m.pendingGroups[producerID][g] = offsetTable{}, true
	}
	return g.pending[producerID]
}

// forgetOffset drops pending offsets too: they are earlier in the log, and compaction would.
func (m *Machine) forgetOffset(g *group, tp metadata.TopicPartition) {
	g.offsetBytes -= g.offsets[tp].size(tp.Topic)
	delete(g.offsets, tp)
	for producerID, table := range g.pending {
		g.offsetBytes -= table[tp].size(tp.Topic)
		if delete(table, tp); len(table) == 0 {
			delete(g.pending, producerID)
			if delete(m.pendingGroups[producerID], g); len(m.pendingGroups[producerID]) == 0 {
				delete(m.pendingGroups, producerID)
			}
		}
	}
}

// ReplayMarker shows or drops the offsets of a producer's transaction.
func (m *Machine) ReplayMarker(producerID int64, commit bool) {
	for g := range m.pendingGroups[producerID] {
		for tp, offset := range g.pending[producerID] {
			dropped := offset
			if current := g.offsets[tp]; commit && (current == nil || current.position < offset.position) {
				g.offsets[tp], dropped = offset, current
			}
			g.offsetBytes -= dropped.size(tp.Topic)
		}
		delete(g.pending, producerID)
		m.Recount(g.id)
	}
	delete(m.pendingGroups, producerID)
}

func (g *group) isPending(tp metadata.TopicPartition) bool {
	for _, table := range g.pending {
		if table[tp] != nil {
			return true
		}
	}
	return false
}

// partitions returns those with an offset, committed or pending, in order.
func (g *group) partitions() []metadata.TopicPartition {
	partitions := slices.Collect(maps.Keys(g.offsets))
	for _, table := range g.pending {
		partitions = slices.AppendSeq(partitions, maps.Keys(table))
	}
	slices.SortFunc(partitions, metadata.TopicPartition.Compare)
	return slices.Compact(partitions)
}

// outlivedTopic reports whether the offset's topic has been deleted, and perhaps made again.
// Kafka 3 stored no topic id, so its offsets last as long as the topic that was adopted with them.
func (o *storedOffset) outlivedTopic(image *metadata.Image, name string) bool {
	topic := image.Topic(name)
	return topic == nil || topic.ID != o.TopicID && (!topic.Adopted || o.TopicID != metadata.TopicID{})
}

func (m *Machine) writeOffsetTombstone(g *group, tp metadata.TopicPartition) {
	key := record.Key{Kind: record.KindOffset, Group: g.id, Name: tp.Topic, Partition: tp.Partition}
	m.decision.Records = append(m.decision.Records, shard.Record{Key: key.AppendTo(nil)})
}
