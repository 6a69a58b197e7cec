package broker

import (
	"net/http"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"sazava/protocol"
	"sazava/protocol/peer"
)

func TestAChangedOrDeletedUserIsCutOffOnEveryNode(t *testing.T) {
	t.Parallel()
	voter := reservedAddress(t)
	shared := []string{
		"controller.quorum.voters=1@" + voter, anyHTTPPort, "connection.failed.authentication.delay.ms=0", "sasl.enabled.mechanisms=SCRAM-SHA-512",
		"sasl.scram.users=admin=old,changed=old,deleted=old,kept=old", "inter.broker.listener.name=PLAINTEXT", "controller.listener.names=CONTROLLER",
	}
	const listeners = "listeners=SASL_PLAINTEXT://127.0.0.1:0,PLAINTEXT://127.0.0.1:0"
	brokers := []*Broker{startBroker(t, append(shared, listeners+",CONTROLLER://"+voter)...), startBroker(t, append(shared, listeners, "node.id=2")...)}
	ctx := testContext(t)
	// A bare connection never logs in again by itself.
	dial := func(b *Broker, user string) peer.Conn {
		conn, err := protocol.Dial(ctx, protocol.Peer{
			Address: b.Addr(), ClusterID: b.image().ClusterID, NodeID: b.static.NodeID, MaxResponseBytes: 1 << 20,
			Login: scram.Auth{User: user, Pass: "old"}.AsSha512Mechanism(),
		})
		must(t, err)
		t.Cleanup(func() { _ = conn.Close() }) // the broker may have closed it
		return conn
	}
	works := func(conn peer.Conn) bool {
		_, err := (&kmsg.MetadataRequest{Version: 9}).RequestWith(ctx, conn)
		return err == nil
	}
	type login struct {
		user    string
		conn    peer.Conn
		console *visitor
	}
	var logins []login
	for _, b := range brokers {
		for _, user := range []string{"admin", "changed", "deleted", "kept"} {
			l := login{user, dial(b, user), &visitor{t: t, broker: b}}
			if status := l.console.logIn(user, "old"); status != http.StatusOK || !works(l.conn) {
				t.Fatalf("%s cannot get in: %d", user, status)
			}
			logins = append(logins, l)
		}
	}

	renew := func(user string, mechanism kadm.ScramMechanism) kadm.UpsertSCRAM {
		return kadm.UpsertSCRAM{User: user, Mechanism: mechanism, Iterations: 4096, Password: "new"}
	}
	admin := kadm.NewClient(newClient(t, brokers[0], kgo.RequestRetries(0), kgo.SASL(scram.Auth{User: "admin", Pass: "old"}.AsSha512Mechanism())))
	altered, err := admin.AlterUserSCRAMs(ctx, []kadm.DeleteSCRAM{{User: "deleted", Mechanism: kadm.ScramSha512}},
		[]kadm.UpsertSCRAM{renew("admin", kadm.ScramSha512), renew("changed", kadm.ScramSha512), renew("kept", kadm.ScramSha256)})
	must(t, err)
	must(t, altered.Error())
	for _, l := range logins {
		if l.user != "kept" {
			eventually(t, "the end of the connection of "+l.user, func() bool { return !works(l.conn) })
			l.console.want(http.StatusUnauthorized, "session")
			continue
		}
		l.console.want(http.StatusOK, "cluster")
		if status := l.console.logIn("changed", "new"); status != http.StatusOK || !works(l.conn) {
			t.Errorf("another user was cut off, or the new password gave %d", status)
		}
	}
}
