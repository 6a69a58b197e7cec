package record

import (
	"encoding/hex"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/group/assignor"
)

// checkValue holds a value to its bytes, which later releases must go on reading.
func checkValue[V any](t *testing.T, value V, encoded []byte, read func([]byte) (V, error), want string) {
	t.Helper()
	if got := hex.EncodeToString(encoded); got != strings.ReplaceAll(want, " ", "") {
		t.Errorf("%T is written as %s, want %s", value, got, want)
	}
	if got, err := read(encoded); err != nil || !reflect.DeepEqual(got, value) {
		t.Errorf("read %+v, %v, want %+v", got, err, value)
	}
	for size := range encoded {
		if _, err := read(encoded[:size]); err == nil {
			t.Errorf("%T was read from its first %d bytes", value, size)
		}
	}
	encoded[1] = 99
	if _, err := read(encoded); err == nil {
		t.Errorf("%T was read from a newer format", value)
	}
}

func TestStoredBytes(t *testing.T) {
	const id = " 01000000000000000000000000000000 "
	topic := [16]byte{1}

	key := Key{Kind: KindOffset, Group: "g", Name: "t", Partition: 2}
	checkValue(t, key, key.AppendTo(nil), ReadKey, "0001 000167 000174 00000002")
	key = Key{Kind: KindProgress, Group: "g", Name: "m"}
	checkValue(t, key, key.AppendTo(nil), ReadKey, "0008 000167 00016d")

	offset := Offset{Offset: 1, LeaderEpoch: 2, Metadata: "x", CommittedAt: 3, TopicID: topic}
	checkValue(t, offset, offset.AppendTo(nil), ReadOffset, "0004 0000000000000001 00000002 0278 0000000000000003 01 0010"+id)
	offset.ExpiresAt = 4
	checkValue(t, offset, offset.AppendTo(nil), ReadOffset, "0004 0000000000000001 00000002 0278 0000000000000003 02 0010"+id+"904e08 0000000000000004")

	classic := kmsg.GroupMetadataValue{Version: classicVersion, ProtocolType: "c", Generation: 1, CurrentStateTimestamp: 2}
	checkValue(t, classic, EncodeClassic(classic), ReadClassic, "0003 000163 00000001 ffff ffff 0000000000000002 00000000")

	checkValue(t, GroupEpoch{1, 2}, GroupEpoch{1, 2}.Encode(), ReadGroupEpoch, "0000 00000001 01 0008 0000000000000002")
	checkValue(t, TargetEpoch{1, 2}, TargetEpoch{1, 2}.Encode(), ReadTargetEpoch, "0000 00000001 01 0008 0000000000000002")

	member := Member{InstanceID: "i", ClientID: "c", ClientHost: "h", Topics: []string{"t"}, RebalanceTimeoutMillis: 1}
	checkValue(t, member, member.Encode(), ReadMember, "0000 0269 00 0263 0268 020274 01 00000001 00 01 0001 00")
	member.Classic = &ClassicMember{2, []kmsg.JoinGroupRequestProtocol{{Name: "p", Metadata: []byte{7}}}}
	checkValue(t, member, member.Encode(), ReadMember, "0000 0269 00 0263 0268 020274 01 00000001 00 01 000c 01 00000002 02 0270 0207 00 00")

	set := assignor.Set{{Topic: topic, Index: 5}}
	checkValue(t, set, EncodeTarget(set), ReadTarget, "0000 02"+id+"02 00000005 00 00")
	progress := Progress{Epoch: 3, PreviousEpoch: 2, State: Revoking, Revoking: set, Since: map[assignor.Partition]int32{set[0]: 1}}
	checkValue(t, progress, progress.Encode(), ReadProgress, "0000 00000003 00000002 01 01 02"+id+"02 00000005 01 0005 0200000001 00")
}
