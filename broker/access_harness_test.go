package broker

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"sazava/internal/security/acl"
	"sazava/protocol"
	"sazava/protocol/peer"
)

const withAuthorizer = "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer"

// guardedSettings make a broker with ACLs, the super user admin, and users whose password is "pw".
func guardedSettings(users ...string) []string {
	return []string{
		withAuthorizer, "super.users=User:admin", "listeners=SASL_PLAINTEXT://127.0.0.1:0", "security.inter.broker.protocol=SASL_PLAINTEXT",
		"sasl.enabled.mechanisms=PLAIN", "sasl.mechanism.inter.broker.protocol=PLAIN", "sasl.inter.broker.username=admin", "sasl.inter.broker.password=pw",
		"sasl.plain.users=" + strings.Join(append(users, "admin"), "=pw,") + "=pw",
		"offsets.topic.num.partitions=1", "transaction.state.log.num.partitions=1", "group.consumer.assignment.interval.ms=0",
	}
}

// connectAs does not log in if user is empty.
func connectAs(t *testing.T, b *Broker, user string) peer.Conn {
	t.Helper()
	to := protocol.Peer{Address: b.Addr(), ClusterID: b.image().ClusterID, NodeID: b.static.NodeID, MaxResponseBytes: 1 << 30}
	if user != "" {
		to.Login = plain.Auth{User: user, Pass: "pw"}.AsMechanism()
	}
	var conn peer.Conn
	eventually(t, "a connection", func() bool {
		var err error
		conn, err = protocol.Dial(testContext(t), to)
		return err == nil
	})
	t.Cleanup(func() { must(t, conn.Close()) })
	return conn
}

func send[Response kmsg.Response](t *testing.T, to kmsg.Requestor, req typedRequest[Response]) Response {
	t.Helper()
	resp, err := req.RequestWith(testContext(t), to)
	must(t, err)
	return resp
}

// allowing returns an ACL that gives user a right on all whose name starts with prefix.
func allowing(user string, r acl.Right, prefix string) kmsg.CreateACLsRequestCreation {
	creation := kmsg.CreateACLsRequestCreation{
		ResourceType: r.Resource(), ResourceName: prefix, ResourcePatternType: kmsg.ACLResourcePatternTypePrefixed,
		Principal: "User:" + user, Host: "*", Operation: r.Operation(), PermissionType: kmsg.ACLPermissionTypeAllow,
	}
	if r.Resource() == kmsg.ACLResourceTypeCluster {
		creation.ResourceName, creation.ResourcePatternType = acl.ClusterName, kmsg.ACLResourcePatternTypeLiteral
	}
	return creation
}

func denying(user string, r acl.Right, prefix string) kmsg.CreateACLsRequestCreation {
	creation := allowing(user, r, prefix)
	creation.PermissionType = kmsg.ACLPermissionTypeDeny
	return creation
}

func addACLs(t *testing.T, admin kmsg.Requestor, creations ...kmsg.CreateACLsRequestCreation) {
	t.Helper()
	wantErrors(t, send(t, admin, &kmsg.CreateACLsRequest{Version: 3, Creations: creations}))
}

func newTopic(name string) *kmsg.CreateTopicsRequest {
	return &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: 60_000, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: 1, ReplicationFactor: 1}}}
}

func addTopic(t *testing.T, admin kmsg.Requestor, name string) [16]byte {
	t.Helper()
	resp := send(t, admin, newTopic(name))
	wantErrors(t, resp)
	return resp.Topics[0].TopicID
}

// insist repeats a request until it meets no error, as while a coordinator loads.
func insist[Response kmsg.Response](t *testing.T, to kmsg.Requestor, req typedRequest[Response]) (resp Response) {
	t.Helper()
	eventually(t, "a reply with no error", func() bool {
		resp = send(t, to, req)
		return len(errorsIn(resp)) == 0
	})
	return resp
}

func asJSON(resp kmsg.Response) string {
	text, _ := json.Marshal(resp)
	return string(text)
}

var errorCodeField = regexp.MustCompile(`"ErrorCode":(-?[1-9]\d*)`)

// errorsIn returns each error once, wherever in the reply it stands.
func errorsIn(resp kmsg.Response) (errs []*kerr.Error) {
	for _, match := range errorCodeField.FindAllStringSubmatch(asJSON(resp), -1) {
		code, _ := strconv.ParseInt(match[1], 10, 16)
		if err := kerr.TypedErrorForCode(int16(code)); !slices.Contains(errs, err) {
			errs = append(errs, err)
		}
	}
	return errs
}

func wantErrors(t *testing.T, resp kmsg.Response, want ...*kerr.Error) {
	t.Helper()
	if got := errorsIn(resp); !slices.Equal(got, want) {
		t.Fatalf("got errors %v, want %v, in %.1000s", got, want, asJSON(resp))
	}
}

func subscribing(group, member, regex string, topics ...string) *kmsg.ConsumerGroupHeartbeatRequest {
	req := &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: group, MemberID: member, RebalanceTimeoutMillis: 60_000,
		SubscribedTopicNames: topics, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
	if regex != "" {
		req.SubscribedTopicRegex = &regex
	}
	return req
}
