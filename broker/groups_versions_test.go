package broker

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func awaitGroupCoordinator(t *testing.T, b *Broker) {
	t.Helper()
	eventually(t, "the group coordinator", func() bool {
		return request(t, b, &kmsg.FindCoordinatorRequest{CoordinatorKey: "g"}).ErrorCode == 0 && request(t, b, &kmsg.ListGroupsRequest{}).ErrorCode == 0
	})
}

func commitOffset(t *testing.T, b *Broker, version int16, group, topic string, id [16]byte, offset int64) int16 {
	t.Helper()
	partition := kmsg.OffsetCommitRequestTopicPartition{Offset: offset, Timestamp: -1, Metadata: new("note")}
	return request(t, b, &kmsg.OffsetCommitRequest{
		Version: version, Group: group, Generation: -1, RetentionTimeMillis: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{{Topic: topic, TopicID: id, Partitions: []kmsg.OffsetCommitRequestTopicPartition{partition}}},
	}).Topics[0].Partitions[0].ErrorCode
}

// wantOffset compares "offset metadata code" of group g in partition 0.
func wantOffset(t *testing.T, b *Broker, version int16, topic string, id [16]byte, want string) {
	t.Helper()
	resp := request(t, b, &kmsg.OffsetFetchRequest{
		Version: version, Group: "g", Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{0}}},
		Groups: []kmsg.OffsetFetchRequestGroup{{Group: "g", MemberEpoch: -1, Topics: []kmsg.OffsetFetchRequestGroupTopic{{Topic: topic, TopicID: id, Partitions: []int32{0}}}}},
	})
	var p kmsg.OffsetFetchResponseTopicPartition
	if version < 8 {
		p = resp.Topics[0].Partitions[0]
	} else {
		p = kmsg.OffsetFetchResponseTopicPartition(resp.Groups[0].Topics[0].Partitions[0])
	}
	if got := fmt.Sprintf("%d %q %d", p.Offset, *p.Metadata, p.ErrorCode); got != want {
		t.Fatalf("v%d: got %s, want %s", version, got, want)
	}
}

func TestOffsetsAtEveryVersion(t *testing.T) {
	t.Parallel()
	b := startGroupBroker(t)
	id, unknown := createTopic(t, b, "t", 1), [16]byte{1}
	awaitGroupCoordinator(t, b)
	for version := range int16(11) {
		wantCode(t, commitOffset(t, b, version, "g", "t", id, int64(version)), nil)
		wantOffset(t, b, version, "t", id, fmt.Sprintf(`%d "note" 0`, version))
	}
	wantCode(t, commitOffset(t, b, 9, "g", "absent", unknown, 1), kerr.UnknownTopicOrPartition)
	wantCode(t, commitOffset(t, b, 10, "g", "absent", unknown, 1), kerr.UnknownTopicID)
	wantCode(t, commitOffset(t, b, 9, strings.Repeat("g", 40_000), "t", id, 1), kerr.InvalidGroupID)
	wantCode(t, request(t, b, &kmsg.OffsetCommitRequest{
		Version: 9, Group: strings.Repeat("g", 30_000), Generation: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{{Topic: "t", Partitions: make([]kmsg.OffsetCommitRequestTopicPartition, 2000)}},
	}).Topics[0].Partitions[0].ErrorCode, kerr.InvalidCommitOffsetSize)
	repeats := kmsg.OffsetFetchRequestGroup{Group: "g", MemberEpoch: -1, Topics: []kmsg.OffsetFetchRequestGroupTopic{{Topic: "t", Partitions: []int32{0, 0}}}}
	if got := request(t, b, &kmsg.OffsetFetchRequest{Version: 9, Groups: []kmsg.OffsetFetchRequestGroup{repeats, repeats}}).Groups; len(got) != 1 || len(got[0].Topics[0].Partitions) != 1 {
		t.Fatalf("got %+v, want one answer", got)
	}
	wantOffset(t, b, 9, "absent", unknown, `-1 "" 0`)
	wantOffset(t, b, 10, "absent", unknown, `-1 "" 100`)

	wantCode(t, request(t, b, &kmsg.DeleteTopicsRequest{TopicNames: []string{"t"}, TimeoutMillis: int32(patience.Milliseconds())}).Topics[0].ErrorCode, nil)
	wantOffset(t, b, 10, "t", createTopic(t, b, "t", 1), `-1 "" 0`)
}

func TestClassicMembershipAtEveryVersionSurvivesARestart(t *testing.T) {
	t.Parallel()
	b := startGroupBroker(t)
	id := createTopic(t, b, "t", 1)
	awaitGroupCoordinator(t, b)
	wantCode(t, commitOffset(t, b, 9, "g", "t", id, 42), nil)
	var members []string
	for version := range int16(10) {
		join := &kmsg.JoinGroupRequest{
			Version: version, Group: fmt.Sprint("g", version), SessionTimeoutMillis: 600_000, RebalanceTimeoutMillis: 600_000,
			ProtocolType: "connect", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p", Metadata: []byte("opaque")}},
		}
		joined := request(t, b, join)
		if join.MemberID = joined.MemberID; version >= 4 {
			wantCode(t, joined.ErrorCode, kerr.MemberIDRequired)
			joined = request(t, b, join)
		}
		wantCode(t, joined.ErrorCode, nil)
		wantCode(t, request(t, b, &kmsg.SyncGroupRequest{
			Version: min(version, 5), Group: join.Group, MemberID: join.MemberID, Generation: 1, ProtocolType: new("connect"), Protocol: new("p"),
			GroupAssignment: []kmsg.SyncGroupRequestGroupAssignment{{MemberID: join.MemberID, MemberAssignment: []byte("work")}},
		}).ErrorCode, nil)
		members = append(members, join.MemberID)
	}

	b = restartBroker(t, b)
	awaitGroupCoordinator(t, b)
	wantOffset(t, b, 9, "t", id, `42 "note" 0`)
	for i, member := range members {
		version, group := int16(i), fmt.Sprint("g", i)
		describe := &kmsg.DescribeGroupsRequest{Version: min(version, 6), Groups: []string{group}}
		if got := request(t, b, describe).Groups[0]; got.State != "Stable" || string(got.Members[0].MemberAssignment) != "work" || got.Members[0].ClientHost != "/127.0.0.1" {
			t.Fatalf("got %+v", got)
		}
		wantCode(t, request(t, b, &kmsg.HeartbeatRequest{Version: min(version, 4), Group: group, MemberID: member, Generation: 1}).ErrorCode, nil)
		deletion := &kmsg.DeleteGroupsRequest{Version: min(version, 3), Groups: []string{group}}
		wantCode(t, request(t, b, deletion).Groups[0].ErrorCode, kerr.NonEmptyGroup)
		wantCode(t, request(t, b, &kmsg.LeaveGroupRequest{
			Version: min(version, 5), Group: group, MemberID: member, Members: []kmsg.LeaveGroupRequestMember{{MemberID: member}},
		}).ErrorCode, nil)
		wantCode(t, request(t, b, deletion).Groups[0].ErrorCode, nil)
		if got := request(t, b, describe).Groups[0]; got.State != "Dead" || (got.ErrorCode == kerr.GroupIDNotFound.Code) != (version >= 6) {
			t.Fatalf("v%d: got %+v", version, got)
		}
	}
}
