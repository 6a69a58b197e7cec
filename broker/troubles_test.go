package broker

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/oauth"

	"sazava/internal/checkup"
	"sazava/internal/security/oauth/oauthtest"
)

// holding names the conditions that a broker would observe at a time.
func holding(b *Broker, now time.Time) (names []string) {
	for _, c := range b.troubles.Conditions() {
		if c.Observe(now) != "" {
			names = append(names, c.Name)
		}
	}
	return names
}

func TestASoundBrokerHasNoTroubleUntilItsCertificateExpires(t *testing.T) {
	t.Parallel()
	b := startBroker(t, append(ownCertificate(t), "listeners=PLAINTEXT://127.0.0.1:0,SSL://localhost:0")...)
	createTopic(t, b, "t", 2)
	eventually(t, "no trouble", func() bool { return len(holding(b, time.Now())) == 0 })
	if got := holding(b, time.Now().AddDate(1, 0, 0)); !slices.Contains(got, "certificate_expired") {
		t.Errorf("in a year: %v", got)
	}
}

func TestAnIssuerThatIsDownIsReported(t *testing.T) {
	t.Parallel()
	issuer := oauthtest.Start(t)
	b := startBroker(t, append(issuer.Settings(), "listeners=PLAINTEXT://127.0.0.1:0,SASL_PLAINTEXT://127.0.0.1:0",
		"sasl.enabled.mechanisms=OAUTHBEARER", "sasl.oauthbearer.jwks.endpoint.url=http://"+reservePort(t))...)
	client := newClient(t, b, kgo.SeedBrokers(b.listeners[1].advertised.Address()), kgo.SASL(oauth.Auth{Token: issuer.Token("alice", nil)}.AsMechanism()))
	if err := client.Ping(testContext(t)); err == nil || !slices.Contains(holding(b, time.Now()), "token_keys_unreadable") {
		t.Errorf("the login gave %v, and the broker reports %v", err, holding(b, time.Now()))
	}
}

func TestAFailedDirectoryIsToldOnlyToThoseWhoMayDescribeTheCluster(t *testing.T) {
	t.Parallel()
	for _, allowed := range []string{"true", "false"} {
		broken := filepath.Join(t.TempDir(), "file")
		must(t, os.WriteFile(broken, nil, 0o600))
		b := startBroker(t, "log.dirs="+t.TempDir()+","+broken, withAuthorizer, "allow.everyone.if.no.acl.found="+allowed)
		eventually(t, "a report", func() bool { return len(b.monitor.board.Reports()) > 0 })
		found := checkup.Run(testContext(t), newClient(t, b), kadm.BrokerDetails{{NodeID: b.static.NodeID}})
		told := len(found.Troubles) == 1 && found.Troubles[0].Name == "log_dir_failed"
		if len(found.Silent) > 0 || told != (allowed == "true") {
			t.Errorf("allowed %s: %+v", allowed, found)
		}
	}
}
