package broker

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestACallForAnotherKindOfGroupChangesNothing(t *testing.T) {
	t.Parallel()
	b := startBroker(t, shareSettings(streamsAtOnce...)...)
	createTopic(t, b, "t", 1)
	conn := connect(t, b)
	insist(t, conn, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: "share"})
	// Each kind's calls, the first of which joins. A group is named after its kind.
	calls := map[string]func(group string) []kmsg.Request{
		"classic": func(g string) []kmsg.Request {
			return []kmsg.Request{
				&kmsg.JoinGroupRequest{Version: 3, Group: g, SessionTimeoutMillis: 60_000, RebalanceTimeoutMillis: 60_000, ProtocolType: "connect", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "p"}}},
				&kmsg.DescribeGroupsRequest{Version: 6, Groups: []string{g}},
			}
		},
		"consumer": func(g string) []kmsg.Request {
			return []kmsg.Request{subscribing(g, "member", "", "t"), &kmsg.ConsumerGroupDescribeRequest{Groups: []string{g}}}
		},
		"share": func(g string) []kmsg.Request {
			reset := resetQueue(0)
			reset.GroupID = g
			return []kmsg.Request{
				&kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: g, MemberID: "member", SubscribedTopicNames: []string{"t"}},
				&kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: g, MemberID: "member", MemberEpoch: -1},
				&kmsg.ShareGroupDescribeRequest{Version: 1, GroupIDs: []string{g}}, reset,
				&kmsg.DeleteShareGroupOffsetsRequest{GroupID: g, Topics: []kmsg.DeleteShareGroupOffsetsRequestTopic{{Topic: "t"}}},
			}
		},
		"streams": func(g string) []kmsg.Request {
			return []kmsg.Request{
				streamsJoin(g, "t"), &kmsg.StreamsGroupHeartbeatRequest{Group: g, MemberID: "member", MemberEpoch: -1},
				&kmsg.StreamsGroupDescribeRequest{Groups: []string{g}},
			}
		},
	}
	errorsOf := func(req kmsg.Request) []*kerr.Error {
		resp, err := conn.Request(testContext(t), req)
		must(t, err)
		return errorsIn(resp)
	}
	for kind, of := range calls {
		eventually(t, "a "+kind+" group", func() bool { return len(errorsOf(of(kind)[0])) == 0 })
	}
	listing := func() (listed []string) {
		for _, g := range insist(t, conn, &kmsg.ListGroupsRequest{Version: 5}).Groups {
			listed = append(listed, fmt.Sprint(g.Group, " ", g.GroupType, " ", g.GroupState == "Empty"))
		}
		return slices.Sorted(slices.Values(listed))
	}
	for kind, of := range calls {
		for group := range calls {
			// Classic and consumer groups turn into each other.
			if kind == group || kind[0] == 'c' && group[0] == 'c' {
				continue
			}
			for _, req := range of(group) {
				want := kerr.GroupIDNotFound
				if req.Key() == kmsg.JoinGroup.Int16() {
					want = kerr.InconsistentGroupProtocol
				}
				if got := errorsOf(req); !slices.Equal(got, []*kerr.Error{want}) {
					t.Errorf("%s for a %s group: got %v, want %s", kmsg.NameForKey(req.Key()), group, got, want.Message)
				}
			}
		}
	}
	if got, want := listing(), []string{"classic classic false", "consumer consumer false", "share share false", "streams streams false"}; !slices.Equal(got, want) {
		t.Errorf("listed %q", got)
	}
	if b.image().Topic("share-changelog") != nil {
		t.Error("a join that was refused has made its topics")
	}
}
