package group_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group"
	"sazava/coordinator/group/assignor"
	"sazava/coordinator/group/record"
	"sazava/coordinator/shard"
	"sazava/coordinator/txn"
)

// FuzzInternalRecords gives both coordinators two records in turn, since the second meets the state of the first.
func FuzzInternalRecords(f *testing.F) {
	set := assignor.NewSet([]assignor.Partition{{Topic: [16]byte{1}, Index: 2}})
	member := record.Member{Topics: []string{"t"}, Regex: "t.*", Principal: "User:a", Classic: &record.ClassicMember{
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: []byte("m")}},
	}}
	seed := func(kind record.Kind, value []byte) shard.Record {
		return shard.Record{Key: record.Key{Kind: kind, Group: "g", Name: "m"}.AppendTo(nil), Value: value}
	}
	transaction := kmsg.TxnMetadataValue{Version: 1, State: 1, Topics: []kmsg.TxnMetadataValueTopic{{Topic: "t", Partitions: []int32{1}}}}
	seeds := []shard.Record{
		seed(record.KindOffset, record.Offset{Offset: 1, Metadata: "m", ExpiresAt: 2}.AppendTo(nil)),
		seed(record.KindClassic, record.EncodeClassic(kmsg.GroupMetadataValue{
			ProtocolType: "consumer", Protocol: new("range"), Leader: new("m"), Members: []kmsg.GroupMetadataValueMember{{MemberID: "m"}},
		})),
		seed(record.KindGroupEpoch, record.GroupEpoch{Epoch: 1}.Encode()),
		seed(record.KindMember, member.Encode()),
		seed(record.KindTargetEpoch, record.TargetEpoch{Epoch: 1}.Encode()),
		seed(record.KindTarget, record.EncodeTarget(set)),
		seed(record.KindProgress, record.Progress{Epoch: 1, Assigned: set, Since: map[assignor.Partition]int32{}}.Encode()),
		{Key: (&kmsg.TxnMetadataKey{TransactionalID: "id"}).AppendTo(nil), Value: transaction.AppendTo(nil)},
	}
	for i, r := range seeds {
		next := seeds[(i+1)%len(seeds)]
		f.Add(r.Key, r.Value, next.Key, next.Value)
		f.Add(r.Key, r.Value, r.Key, []byte{})
	}
	f.Fuzz(func(t *testing.T, firstKey, firstValue, secondKey, secondValue []byte) {
		for _, m := range []shard.Replayer{group.New(group.Options{}), txn.New(txn.Config{})} {
			for _, r := range []shard.Record{{Key: firstKey, Value: firstValue}, {Key: secondKey, Value: secondValue}} {
				if len(r.Value) == 0 {
					r.Value = nil
				}
				at := shard.Position{Timestamp: time.Unix(1, 0), ProducerID: shard.NoProducer}
				if m.Replay(r, at) != nil {
					break
				}
				if err := m.Replay(r, at); err != nil {
					t.Fatalf("%T took a record once, and then: %v", m, err)
				}
			}
		}
	})
}
