package broker

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// All the connections have a broker's client id.
func TestOnlyAProofWithClusterActionLetsAConnectionIdleAsABroker(t *testing.T) {
	b := startBroker(t, append(guardedSettings("alice"), "connections.max.idle.ms=500")...)
	admin, alice, unproven := connectAsBroker(t, b, b, "admin"), connectAsBroker(t, b, b, "alice"), connectAs(t, b, "admin")
	must(t, alice.AwaitClose(testContext(t)))
	must(t, unproven.AwaitClose(testContext(t)))
	wantErrors(t, send(t, admin, &kmsg.ApiVersionsRequest{NodeID: -1}))
}

func TestPosingAsAFollowerEscapesNoBoundOnFetchSessions(t *testing.T) {
	b := startBroker(t, append(guardedSettings("alice"), "max.incremental.fetch.session.cache.slots=0")...)
	follower := fetchFromStart(12, "t", [16]byte{})
	follower.ReplicaID, follower.SessionEpoch = b.static.NodeID, 0
	refused := send(t, connectAsBroker(t, b, b, "alice"), follower)
	wantErrors(t, refused, kerr.TopicAuthorizationFailed)
	if granted := send(t, connectAsBroker(t, b, b, "admin"), follower); refused.SessionID != 0 || granted.SessionID == 0 {
		t.Fatalf("alice got session %d, and a broker %d", refused.SessionID, granted.SessionID)
	}
}
