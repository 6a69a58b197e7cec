package broker

import (
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security/acl"
)

// streamsJoin is the first heartbeat of an application that keeps a store of a topic.
func streamsJoin(group, source string) *kmsg.StreamsGroupHeartbeatRequest {
	store := kmsg.TopicInfo{Topic: group + "-changelog", Configs: []kmsg.TopicInfoConfig{{Key: "cleanup.policy", Value: "compact"}}}
	none := []kmsg.TaskIDs{}
	return &kmsg.StreamsGroupHeartbeatRequest{
		Version: 1, Group: group, MemberID: "member", RebalanceTimeoutMillis: 60_000, ProcessID: new("process"), ActiveTasks: none, StandbyTasks: none, WarmupTasks: none,
		Topology: &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
			{SubtopologyID: "0", SourceTopics: []string{source}, StateChangelogTopics: []kmsg.TopicInfo{store}},
		}},
	}
}

var streamsAtOnce = []string{"group.streams.initial.rebalance.delay.ms=0", "group.streams.assignment.interval.ms=0", "offsets.topic.num.partitions=1"}

func TestAStreamsGroupGetsItsTopicsAndShowsEverywhere(t *testing.T) {
	t.Parallel()
	b := startBroker(t, append(streamsAtOnce, anyHTTPPort)...)
	conn, v := connect(t, b), &visitor{t: t, broker: b}
	insist(t, conn, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: "app"})
	shows := func(page string, wanted ...string) {
		t.Helper()
		for _, want := range wanted {
			if !strings.Contains(page, want) {
				t.Errorf("%s is not in %s", want, page)
			}
		}
	}

	shows(asJSON(insist(t, conn, streamsJoin("app", "t"))), `"StatusCode":1`, `"ActiveTasks":[]`)
	shows(v.want(http.StatusOK, "group?name=app"), `"state":"NotReady"`, "these topics are missing: t.")
	eventually(t, "the trouble is reported", func() bool { return strings.Contains(strings.Join(b.publicTroubles(), ""), "streams_group_not_ready") })

	createTopic(t, b, "t", 2)
	shows(asJSON(insist(t, conn, streamsJoin("app", "t"))), `"Status":[]`, `"SubtopologyID":"0","Partitions":[0,1]`)
	if store := b.image().Topic("app-changelog"); len(store.Partitions) != 2 || store.Configs["cleanup.policy"] != "compact" {
		t.Errorf("the changelog is %+v", store)
	}
	shows(v.want(http.StatusOK, "group?name=app"), `"protocol":"streams"`, `"assignor":"sticky"`, `"active":["0_0","0_1"]`, `"partition":1,"owner":"member"`)
	wantErrors(t, send(t, conn, subscribing("app", "consumer", "", "t")), kerr.GroupIDNotFound)

	conn = connect(t, restartBroker(t, b, streamsAtOnce...))
	shows(asJSON(insist(t, conn, &kmsg.StreamsGroupDescribeRequest{Groups: []string{"app"}})), `"State":"Stable"`, `"Topic":"app-changelog","NumPartitions":2`)
	shows(asJSON(insist(t, conn, &kmsg.ListGroupsRequest{Version: 5, TypesFilter: []string{"Streams"}})), `"ProtocolType":"streams"`)
}

func TestInternalTopicsAreCreatedWithTheMembersRights(t *testing.T) {
	t.Parallel()
	b := startBroker(t, append(guardedSettings("ann"), streamsAtOnce...)...)
	admin := connectAs(t, b, "admin")
	addTopic(t, admin, "app-in")
	addTopic(t, admin, "hidden")
	addACLs(t, admin, allowing("ann", acl.GroupRead, "app"), allowing("ann", acl.TopicDescribe, "app"))
	insist(t, admin, &kmsg.FindCoordinatorRequest{Version: 3, CoordinatorKey: "app"})

	ann := connectAs(t, b, "ann")
	if resp := insist(t, ann, streamsJoin("app", "app-in")); len(resp.Status) != 1 || !strings.Contains(resp.Status[0].StatusDetail, "uthorization failed") || b.image().Topic("app-changelog") != nil {
		t.Fatalf("without the right to create: %s", asJSON(resp))
	}
	addACLs(t, admin, allowing("ann", acl.TopicCreate, "app"))
	if resp := insist(t, ann, streamsJoin("app", "app-in")); len(resp.Status) != 0 || len(resp.ActiveTasks) != 1 {
		t.Fatalf("with it: %s", asJSON(resp))
	}

	// The refusal of another topology would name the stored one's topics.
	insist(t, admin, streamsJoin("app2", "hidden"))
	wantErrors(t, send(t, ann, streamsJoin("app2", "app-in")), kerr.TopicAuthorizationFailed)
}
