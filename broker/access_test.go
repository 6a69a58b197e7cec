package broker

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/metadata"
	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/protocol/peer"
)

func startGuarded(t *testing.T) (b *Broker, admin, alice peer.Conn) {
	b = startBroker(t, guardedSettings("alice", "bob")...)
	return b, connectAs(t, b, "admin"), connectAs(t, b, "alice")
}

func TestADeniedTopicLooksTheSameWhetherOrNotItExists(t *testing.T) {
	b, admin, alice := startGuarded(t)
	addACLs(t, admin, allowing("alice", acl.GroupRead, secret), allowing("alice", acl.GroupDelete, secret), allowing("alice", acl.TransactionWrite, secret))
	makeSecrets(t, admin)
	for _, p := range probes() {
		if !strings.Contains(p.request, `"Topic":"secret"`) {
			continue
		}
		var answers [2]string
		for i, name := range []string{"secret", "absent"} {
			q := p
			q.request = strings.ReplaceAll(p.request, `"Topic":"secret"`, `"Topic":"`+name+`"`)
			resp, err := alice.Request(testContext(t), q.build(t, [16]byte{}))
			must(t, err)
			answers[i] = strings.ReplaceAll(asJSON(resp), `"Topic":"`+name+`"`, "")
		}
		if answers[0] != answers[1] {
			t.Errorf("%s v%d tells them apart:\n%s\n%s", p.key.Name(), p.version, answers[0], answers[1])
		}
	}
	addACLs(t, admin, allowing("alice", acl.TopicDescribe, "new"))
	wantErrors(t, send(t, alice, metadataOf(12, false, "new")), kerr.UnknownTopicOrPartition)
	wantErrors(t, send(t, alice, metadataOf(12, true, "new")), kerr.TopicAuthorizationFailed)
	if b.image().Topic("new") != nil {
		t.Fatal("a topic was created without the right")
	}
	addACLs(t, admin, allowing("alice", acl.TopicCreate, "new"))
	wantErrors(t, send(t, alice, metadataOf(12, true, "new")))
}

func TestOpenConnectionsAndFetchSessionsFollowTheACLs(t *testing.T) {
	b, admin, alice := startGuarded(t)
	id := addTopic(t, admin, "t")
	addACLs(t, admin, allowing("alice", acl.TopicRead, "t"), allowing("alice", acl.TopicWrite, "t"))
	opening := fetchFromStart(18, "t", id)
	opening.SessionEpoch = 0
	next := fetchFromStart(18, "t", id)
	next.Topics, next.SessionID, next.SessionEpoch = nil, send(t, alice, opening).SessionID, 0
	resume := func(conn peer.Conn, want ...*kerr.Error) {
		t.Helper()
		next.SessionEpoch++
		resp := send(t, conn, next)
		if wantErrors(t, resp, want...); (len(resp.Topics[0].Partitions[0].RecordBatches) > 0) != (want == nil) {
			t.Fatalf("got %s", asJSON(resp))
		}
	}
	wantErrors(t, send(t, alice, produceTo(13, "", id, batchOf(nil, "a"))))
	resume(alice)
	resume(connectAs(t, b, "bob"), kerr.TopicAuthorizationFailed)
	resume(alice)

	addACLs(t, admin, denying("alice", acl.TopicRead, "t"), denying("alice", acl.TopicWrite, "t"))
	resume(alice, kerr.TopicAuthorizationFailed)
	wantErrors(t, send(t, alice, produceTo(13, "", id, batchOf(nil, "b"))), kerr.TopicAuthorizationFailed)

	denials := kmsg.DeleteACLsRequestFilter{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeDeny,
	}
	deleted := send(t, admin, &kmsg.DeleteACLsRequest{Version: 3, Filters: []kmsg.DeleteACLsRequestFilter{denials, denials}})
	if wantErrors(t, deleted); len(deleted.Results[0].MatchingACLs) != 2 {
		t.Fatalf("got %s", asJSON(deleted))
	}
	resume(alice)
	if end := send(t, admin, fetchFromStart(18, "t", id)).Topics[0].Partitions[0].HighWatermark; end != 1 {
		t.Fatalf("the log ends at %d", end)
	}
}

func TestARegularExpressionMatchesWhatItsMemberMayDescribe(t *testing.T) {
	b, admin, alice := startGuarded(t)
	open, hidden := addTopic(t, admin, "open"), addTopic(t, admin, "hidden")
	addACLs(t, admin, allowing("alice", acl.GroupRead, "g"), allowing("alice", acl.TopicDescribe, "open"))
	insist(t, admin, &kmsg.FindCoordinatorRequest{Version: 3})
	beat := subscribing("g", "m", ".*n")
	wantAssigned := func(want [16]byte) int32 {
		t.Helper()
		resp := insist(t, alice, beat)
		if resp.Assignment == nil || len(resp.Assignment.Topics) != 1 || resp.Assignment.Topics[0].TopicID != want {
			t.Fatalf("got %s", asJSON(resp))
		}
		return resp.MemberEpoch
	}
	beat.MemberEpoch = wantAssigned(open)

	b = restartGuarded(t, b)
	admin, alice = connectAs(t, b, "admin"), connectAs(t, b, "alice")
	if epoch := wantAssigned(open); epoch != beat.MemberEpoch {
		t.Fatalf("a restart took the member from epoch %d to %d", beat.MemberEpoch, epoch)
	}
	addACLs(t, admin, denying("alice", acl.TopicDescribe, "open"), allowing("alice", acl.TopicDescribe, "hidden"))
	eventually(t, "a new assignment", func() bool {
		resp := insist(t, alice, beat)
		beat.MemberEpoch = resp.MemberEpoch
		return len(resp.Assignment.Topics) == 1 && resp.Assignment.Topics[0].TopicID == hidden
	})
}

func restartGuarded(t *testing.T, b *Broker) *Broker {
	must(t, b.Close())
	return startBroker(t, append(guardedSettings("alice"), "log.dirs="+b.static.LogDirs[0])...)
}

func TestRepliesShowOnlyWhatTheCallerMaySee(t *testing.T) {
	_, admin, alice := startGuarded(t)
	makeSecrets(t, admin)
	addTopic(t, admin, "open")
	addACLs(t, admin, allowing("alice", acl.GroupRead, "g"), allowing("alice", acl.TopicRead, "open"), allowing("alice", acl.TransactionDescribe, "x"))
	commit := asks(kmsg.OffsetCommit, 9, `"Group":"g","Topics":[{"Topic":"secret","Partitions":[{}]},{"Topic":"open","Partitions":[{}]}]`)
	producer := insist(t, admin, &kmsg.InitProducerIDRequest{TransactionalID: new("x"), TransactionTimeoutMillis: 60_000})
	add := asks(kmsg.AddPartitionsToTxn, 3, fmt.Sprintf(
		`"TransactionalID":"x","ProducerID":%d,"Topics":[{"Topic":"secret","Partitions":[0]},{"Topic":"open","Partitions":[0]}]`, producer.ProducerID))
	for _, p := range []probe{commit, add} {
		resp, err := admin.Request(testContext(t), p.build(t, [16]byte{}))
		must(t, err)
		wantErrors(t, resp)
	}
	topics := send(t, alice, &kmsg.MetadataRequest{Version: 10, IncludeTopicAuthorizedOperations: true, IncludeClusterAuthorizedOperations: true})
	for _, resp := range []kmsg.Response{
		topics, send(t, alice, &kmsg.OffsetFetchRequest{Version: 7, Group: "g"}), send(t, alice, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{"x"}}),
	} {
		if text := asJSON(resp); !strings.Contains(text, `"open"`) || strings.Contains(text, secret) {
			t.Errorf("got %s", text)
		}
	}
	if topics.AuthorizedOperations != 0 || topics.Topics[0].AuthorizedOperations != 1<<kmsg.ACLOperationRead|1<<kmsg.ACLOperationDescribe {
		t.Errorf("got %s", asJSON(topics))
	}
}

func TestACLsHoldFromTheFirstRequestAfterARestart(t *testing.T) {
	settings := []string{withAuthorizer, "allow.everyone.if.no.acl.found=true"}
	b := startBroker(t, settings...)
	bad, denial := allowing("x", acl.TopicRead, ""), denying("ANONYMOUS", acl.TopicDescribe, "closed")
	created := request(t, b, &kmsg.CreateACLsRequest{Version: 3, Creations: []kmsg.CreateACLsRequestCreation{denial, bad, denial}})
	for i, want := range []*kerr.Error{nil, kerr.InvalidRequest, nil} {
		wantCode(t, created.Results[i].ErrorCode, want)
	}
	b = restartBroker(t, b, settings...)
	wantErrors(t, request(t, b, metadataOf(12, false, "closed", "open")), kerr.TopicAuthorizationFailed, kerr.UnknownTopicOrPartition)

	b.controller.AlterEntries(testContext(t), metadata.ACLEntries, []string{"damaged"}, func(int, map[string]string) (map[string]string, error) {
		return map[string]string{"name": "t"}, nil
	})
	if err := <-b.Failed(); !strings.Contains(err.Error(), "damaged") {
		t.Fatal(err)
	}
	wantErrors(t, request(t, b, metadataOf(12, false, "open")), kerr.TopicAuthorizationFailed)
}

// producerAmongACLs returns a function that handles one Produce, by a user who may write.
func producerAmongACLs(t testing.TB, count int, settings ...string) func() {
	b, err := Start(t.Context(), Config{Overrides: append(settings, "listeners=PLAINTEXT://127.0.0.1:0", "log.dirs="+t.TempDir())})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() })
	creations := []kmsg.CreateACLsRequestCreation{allowing("alice", acl.TopicWrite, "team-5")}
	for i := range count {
		creations = append(creations, allowing(fmt.Sprint("user-", i), acl.TopicWrite, fmt.Sprint("team-", i/10)))
	}
	admin := b.api.Connect(&protocol.Call{Principal: "User:admin"})
	_, aclErr := admin.Handle(t.Context(), &kmsg.CreateACLsRequest{Version: 3, Creations: creations})
	_, topicErr := admin.Handle(t.Context(), newTopic("team-500-orders"))
	if err := errors.Join(aclErr, topicErr); err != nil || b.static.Authorizer && b.authorizer.Len() != len(creations) {
		t.Fatalf("ACLs are missing: %v", err)
	}
	c := b.api.Connect(&protocol.Call{Principal: "User:alice"})
	records := batchOf(nil, strings.Repeat("x", 100))
	req := produceTo(9, "team-500-orders", [16]byte{}, records)
	req.Acks = 0
	return func() {
		records.SetBaseOffset(0) // an append patches it
		if _, err := c.Handle(t.Context(), req); err != nil {
			t.Fatal(err)
		}
	}
}

func BenchmarkProduceOfOneRecord(b *testing.B) {
	for name, settings := range map[string][]string{"open": nil, "10000 ACLs": {withAuthorizer, "super.users=User:admin"}} {
		b.Run(name, func(b *testing.B) {
			produce := producerAmongACLs(b, 10_000, settings...)
			b.ReportAllocs()
			for b.Loop() {
				produce()
			}
		})
	}
}
