package record

import (
	"encoding/hex"
	"reflect"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/coordinator/streams/task"
	"sazava/coordinator/streams/topology"
)

// checkValue holds a value to its bytes, which later releases must go on reading.
func checkValue[V any](t *testing.T, value V, encode func(V) []byte, read func([]byte) (V, error), want string) {
	t.Helper()
	encoded := encode(value)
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
	if _, err := read(encoded); err == nil && reflect.TypeOf(value) != reflect.TypeFor[Key]() {
		t.Errorf("%T was read from a newer format", value)
	}
}

func id(subtopology string, partition int32) task.ID {
	return task.ID{Subtopology: subtopology, Partition: partition}
}

func TestTheBytesAreThoseThatKafkaWrites(t *testing.T) {
	checkValue(t, Key{KindMember, "app", "a"}, Key.Encode, ReadKey, "0013 0003617070 000161")
	checkValue(t, Key{KindTopology, "app", ""}, Key.Encode, ReadKey, "0017 0003617070")

	const settings = "0119 02 156e756d2e7374616e6462792e7265706c69636173 0231 00"
	group := Group{Epoch: 2, TopicsHash: -0x44d983327bd6041e, Validated: NotValidated, Settings: map[string]string{"num.standby.replicas": "1"}}
	checkValue(t, group, Group.Encode, ReadGroup, "0000 00000002 bb267ccd8429fbe2 01"+settings)
	group.Validated = 0
	checkValue(t, group, Group.Encode, ReadGroup, "0000 00000002 bb267ccd8429fbe2 02 0004 00000000"+settings)

	member := Member{ClientID: "c", ClientHost: "/127.0.0.1", RebalanceTimeoutMillis: 30_000, ProcessID: "Pa", Tags: map[string]string{}}
	checkValue(t, member, Member.Encode, ReadMember, "0000 00 00 0263 0b2f3132372e302e302e31 00007530 00000000 035061 ff 01 00")
	member.InstanceID, member.RackID, member.Endpoint, member.Tags["k"] = "i", "r", &Endpoint{"h", 80}, "v"
	checkValue(t, member, Member.Encode, ReadMember, "0000 0269 0272 0263 0b2f3132372e302e302e31 00007530 00000000 035061 01 0268 0050 00 02 026b 0276 00 00")

	target := task.Assignment{id("0", 0): task.Active, id("1", 0): task.Active, id("1", 1): task.Standby}
	checkValue(t, target, EncodeTarget, ReadTarget, "0000 03 0230 0200000000 00 0231 0200000000 00 02 0231 0200000001 00 01 00")
	progress := Progress{
		Epoch: 3, PreviousEpoch: 3, State: Revoking, Assigned: target, Revoking: task.Assignment{id("0", 1): task.Active, id("1", 1): task.Active},
		Since: map[task.ID]int32{id("0", 0): 3, id("0", 1): 3, id("1", 0): 3, id("1", 1): 3},
	}
	const since = " 01 0005 0200000003 "
	checkValue(t, progress, Progress.Encode, ReadProgress, "0000 00000003 00000003 02 03 0230 0200000000"+since+"0231 0200000000"+since+
		"02 0231 0200000001 00 01 03 0230 0200000001"+since+"0231 0200000001"+since+"01 01 00")

	checkValue(t, &topology.Topology{Subtopologies: []topology.Subtopology{
		{SubtopologyID: "0", SourceTopics: []string{"words"}, RepartitionSinkTopics: []string{"rekeyed"}},
		{
			SubtopologyID: "1", SourceTopics: []string{"users"}, RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "rekeyed"}},
			StateChangelogTopics: []kmsg.TopicInfo{{Topic: "store", ReplicationFactor: 1, Configs: []kmsg.TopicInfoConfig{{Key: "cleanup.policy", Value: "compact"}}}},
			CopartitionGroups:    []topology.CopartitionGroup{{SourceTopics: []int16{0}, RepartitionSourceTopics: []int16{0}}},
		},
	}}, EncodeTopology, ReadTopology, "0000 00000000 03 0230 0206776f726473 01 01 020872656b65796564 01 01 00"+
		"0231 02067573657273 01 02 0673746f7265 00000000 0001 02 0f636c65616e75702e706f6c696379 08636f6d70616374 00 00"+
		"01 02 0872656b65796564 00000000 0000 01 00 02 020000 01 020000 00 00 00")
}

func TestWhatKafkaLacksOrAddsIsPassedOver(t *testing.T) {
	checkValue(t, Group{Epoch: 1, Validated: NotValidated, EmptiedAt: 5}, Group.Encode, ReadGroup, "0000 00000001 0000000000000000 01 904e08 0000000000000005")

	described, _ := hex.DecodeString("0000" + "00000001" + "0000000000000000" + "01" + "020400000007")
	if got, err := ReadGroup(described); err != nil || got.Epoch != 1 || got.Validated != NotValidated {
		t.Errorf("with the tag of a stored description: %+v, %v", got, err)
	}
	undated, _ := hex.DecodeString("0000" + "00000004" + "00000003" + "01" + "020230020000000000" + "0101010101" + "00")
	if got, err := ReadProgress(undated); err != nil || got.Since[id("0", 0)] != 4 {
		t.Errorf("with no epoch for a task: %+v, %v", got, err)
	}
}
