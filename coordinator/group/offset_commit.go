package group

import (
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kerr"

	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
)

const (
	// offsetRecordBytes is about what an offset's record takes beside its texts.
	offsetRecordBytes = 56
	// commitBytesMax stops a commit that no batch could hold before it is encoded:
	// each record repeats the group's id, so a small request can make many bytes.
	commitBytesMax = 32 << 20
)

// Commit serves OffsetCommit, and TxnOffsetCommit if transaction is not nil.
// It sets the Err of an offset that it leaves out.
func (m *Machine) Commit(commit *Commit, transaction *shard.Transaction) error {
	if err := m.checkCommitter(commit, transaction != nil); err != nil {
		return err
	}
	if transaction != nil && !transaction.V2 {
		if err := m.checkNotLate(transaction.ProducerID, commit.Connection); err != nil {
			return err
		}
	}
	if len(commit.Offsets)*(offsetRecordBytes+len(commit.Group)) > commitBytesMax {
		return kerr.InvalidCommitOffsetSize
	}
	metadataMax := int(m.options.Settings().OffsetMetadataMaxBytes)
	m.decision.Transaction = transaction
	m.decision.Records = make([]shard.Record, 0, len(commit.Offsets))
	var buf []byte
	for i := range commit.Offsets {
		o := &commit.Offsets[i]
		// Kafka counts characters, whatever the setting's name says.
		if o.Err == nil && (len(o.Metadata) > record.TextMax || utf8.RuneCountInString(o.Metadata) > metadataMax) {
			o.Err = kerr.OffsetMetadataTooLarge
		}
		if o.Err != nil {
			continue
		}
		if size := offsetRecordBytes + len(commit.Group) + len(o.Topic); cap(buf)-len(buf) < size {
			buf = make([]byte, 0, size*min(len(commit.Offsets)-i, 64))
		}
		start := len(buf)
		buf = record.Key{Kind: record.KindOffset, Group: commit.Group, Name: o.Topic, Partition: o.Partition}.AppendTo(buf)
		middle := len(buf)
		buf = m.offsetValue(commit, o).AppendTo(buf)
		m.decision.Records = append(m.decision.Records, shard.Record{Key: buf[start:middle], Value: buf[middle:]})
	}
	return m.admitOffsets(commit, transaction)
}

func (m *Machine) offsetValue(commit *Commit, o *Offset) record.Offset {
	value := record.Offset{Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: o.Metadata, TopicID: o.TopicID, CommittedAt: m.now.UnixMilli()}
	if !o.CommittedAt.IsZero() {
		value.CommittedAt = o.CommittedAt.UnixMilli()
	}
	if commit.Retention != nil {
		value.ExpiresAt = m.now.Add(*commit.Retention).UnixMilli()
	}
	return value
}

func (m *Machine) checkCommitter(commit *Commit, transactional bool) error {
	g := m.groups[commit.Group]
	anonymous := commit.Epoch < 0 && commit.MemberID == "" && commit.InstanceID == nil
	switch {
	case len(commit.Group) > record.TextMax || commit.Group == "" && transactional:
		return kerr.InvalidGroupID
	case g != nil && g.isOffsetless():
	case commit.Epoch < 0 && (g == nil || !g.membership().HasMembers()):
		return m.checkRoomForGroup(commit.Group)
	case g == nil && commit.KnowsMemberEpochs:
		return kerr.GroupIDNotFound
	case g == nil:
		return kerr.IllegalGeneration
	case anonymous && transactional:
		// Before KIP-447 a producer did not know its consumer, and its own epoch fenced it.
		return nil
	}
	return g.membership().CheckCommit(m, commit, transactional)
}
