package broker

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"sazava/internal/health"
	"sazava/internal/security/certtest"
	"sazava/internal/security/jaas"
	"sazava/internal/security/oauth/oauthtest"
	"sazava/internal/testport"
)

const everyMechanism = "sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER"

func storesOf(t *testing.T, prefix string, id *certtest.Identity, format certtest.Format) (settings []string) {
	stores, err := id.Settings(t.TempDir(), format)
	must(t, err)
	for key, value := range stores {
		settings = append(settings, prefix+key+"="+value)
	}
	return settings
}

func reservedAddress(t *testing.T) string {
	port, err := testport.Reserve()
	must(t, err)
	t.Cleanup(func() { must(t, port.Close()) })
	return port.Address()
}

// ping returns the error of a new client's first request.
func ping(t *testing.T, address string, opts ...kgo.Opt) error {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(address), kgo.RequestRetries(0))...)
	must(t, err)
	defer client.Close()
	return client.Ping(testContext(t))
}

// carry writes records, of which some take the path of large ones, and reads them back.
func carry(t *testing.T, b *Broker, topic string, opts ...kgo.Opt) {
	t.Helper()
	ctx, values := testContext(t), []string{"small", strings.Repeat("large", 100_000)}
	client := newClient(t, b, append(opts, kgo.AllowAutoTopicCreation(), kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.NoCompression()))...)
	defer client.Close()
	must(t, client.ProduceSync(ctx, kgo.StringRecord(values[0]), kgo.StringRecord(values[1])).FirstErr())
	client.AddConsumeTopics(topic)
	var got []string
	for len(got) < len(values) {
		fetches := client.PollFetches(ctx)
		must(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
	}
	if !slices.Equal(got, values) {
		t.Fatalf("%s: the records came back changed", topic)
	}
}

func loginsOf(user, password, token string) []sasl.Mechanism {
	return []sasl.Mechanism{
		plain.Auth{User: user, Pass: password}.AsMechanism(),
		scram.Auth{User: user, Pass: password}.AsSha256Mechanism(),
		scram.Auth{User: user, Pass: password}.AsSha512Mechanism(),
		oauth.Auth{Token: token, Extensions: map[string]string{"zone": "a"}}.AsMechanism(),
	}
}

func TestEveryMechanismAndNoSecretShows(t *testing.T) {
	t.Parallel()
	const secret, delay = "hunter2", 50 * time.Millisecond
	authority, issuer, log := certtest.NewAuthority(), oauthtest.Start(t), new(bytes.Buffer)
	id := authority.Issue("broker")
	b, err := Start(testContext(t), Config{Logger: zerolog.New(zerolog.SyncWriter(log)), Overrides: append(issuer.Settings(),
		"listeners=SASL_SSL://"+reservedAddress(t), "log.dirs="+t.TempDir(), everyMechanism, "connection.failed.authentication.delay.ms=50",
		"ssl.keystore.key="+string(id.EncryptedKeyPEM()), "ssl.key.password="+certtest.Password, "ssl.keystore.certificate.chain="+string(id.ChainPEM()),
		"listener.name.sasl_ssl.plain.sasl.jaas.config="+jaas.Plain+` required user_alice="`+secret+`";`,
		"sasl.jaas.config="+jaas.Scram+` required password="`+secret+`";`, "sasl.scram.users=alice="+secret,
		"sasl.inter.broker.password="+secret, "sasl.oauthbearer.client.credentials.client.secret="+secret,
	)})
	must(t, err)
	defer b.Close()
	encrypted, token := kgo.DialTLSConfig(authority.ClientTLS()), issuer.Token("alice", nil)
	logins := loginsOf("alice", secret, token)
	for _, login := range logins {
		carry(t, b, login.Name(), encrypted, kgo.SASL(login))
	}
	must(t, health.Check(testContext(t), b.static))

	var shown []string
	wrong, unknown := loginsOf("alice", secret+"!", token+"x"), loginsOf(secret, secret, "x")
	for i := range wrong {
		began := time.Now()
		refused, alike := ping(t, b.Addr(), encrypted, kgo.SASL(wrong[i])), ping(t, b.Addr(), encrypted, kgo.SASL(unknown[i]))
		if refused == nil || fmt.Sprint(refused) != fmt.Sprint(alike) || time.Since(began) < 2*delay {
			t.Errorf("%s: got %v and %v after %s", wrong[i].Name(), refused, alike, time.Since(began))
		} else if wrong[i].Name() != "OAUTHBEARER" && !errors.Is(refused, kerr.SaslAuthenticationFailed) { // franz-go stops at the token's challenge
			t.Errorf("%s: got %v", wrong[i].Name(), refused)
		}
		shown = append(shown, fmt.Sprint(refused))
	}
	if ping(t, b.Addr(), encrypted) == nil || ping(t, b.Addr(), kgo.SASL(logins[0])) == nil {
		t.Error("a client got in without SASL, or without TLS")
	}

	described, err := newClient(t, b, encrypted, kgo.SASL(logins[0])).Request(testContext(t), &kmsg.DescribeConfigsRequest{
		Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1"}}, IncludeSynonyms: true,
	})
	must(t, err)
	must(t, b.Close())
	all := strings.Join(append(shown, string(described.AppendTo(nil)), log.String()), "\n")
	for text, wanted := range map[string]bool{
		"sasl.jaas.config": true, `the password of \"alice\" is wrong`: true,
		secret: false, certtest.Password: false, "PRIVATE KEY": false, token[len(token)-20:]: false,
	} {
		if strings.Contains(all, text) != wanted {
			t.Errorf("in the log, the errors and the settings, %q shows: %t", text, !wanted)
		}
	}
}

func TestEveryStoreFormatAndReload(t *testing.T) {
	t.Parallel()
	formats := []certtest.Format{certtest.PEM, certtest.PKCS12, certtest.JKS}
	given := []string{
		"listeners=PEM://" + reservedAddress(t) + ",PKCS12://127.0.0.1:0,JKS://127.0.0.1:0", "listener.security.protocol.map=PEM:SSL,PKCS12:SSL,JKS:SSL",
		"ssl.client.auth=required", "listener.name.jks.ssl.client.auth=requested", "listener.name.pkcs12.ssl.enabled.protocols=TLSv1.2",
		"ssl.principal.mapping.rules=RULE:CN=(a.*)/$1/",
	}
	var authorities []*certtest.Identity
	for i, format := range formats {
		authorities = append(authorities, certtest.NewAuthority())
		given = append(given, storesOf(t, "listener.name."+string(format)+".", authorities[i].Issue("a-broker"), format)...)
	}
	b := startBroker(t, given...)
	must(t, health.Check(testContext(t), b.static))
	for i, format := range formats {
		address, alice := b.listeners[i].advertised.Address(), authorities[i].Issue("alice").ClientTLS()
		carry(t, b, string(format), kgo.SeedBrokers(address), kgo.DialTLSConfig(alice))

		stranger, onlyNewest := alice.Clone(), alice.Clone()
		foreign := certtest.NewAuthority().Issue("alice").ClientTLS().Certificates[0]
		stranger.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &foreign, nil }
		onlyNewest.MinVersion = tls.VersionTLS13
		for name, c := range map[string]struct {
			config *tls.Config
			passes bool
		}{
			"no certificate":      {authorities[i].ClientTLS(), format == certtest.JKS},
			"another authority":   {stranger, false},
			"a name with no rule": {authorities[i].Issue("bob").ClientTLS(), false},
			"only TLS 1.3":        {onlyNewest, format != certtest.PKCS12},
		} {
			if err := ping(t, address, kgo.DialTLSConfig(c.config)); (err == nil) != c.passes {
				t.Errorf("%s, %s: got %v", format, name, err)
			}
		}
	}

	old, next := kgo.DialTLSConfig(authorities[0].Issue("alice").ClientTLS()), certtest.NewAuthority()
	connected, files := newClient(t, b, old), b.static.Security("PEM").TLS.Stores
	must(t, connected.Ping(testContext(t)))
	_, err := next.Issue("a-broker").Settings(filepath.Dir(files.KeystoreLocation), certtest.PEM)
	must(t, err)
	eventually(t, "the new stores", func() bool { return ping(t, b.Addr(), kgo.DialTLSConfig(next.Issue("alice").ClientTLS())) == nil })
	must(t, connected.Ping(testContext(t)))
	if ping(t, b.Addr(), old) == nil {
		t.Error("the old stores are still in use")
	}
}

func TestScramUsersComeAndGo(t *testing.T) {
	t.Parallel()
	given := []string{
		"listeners=SASL_PLAINTEXT://" + reservedAddress(t), "log.dirs=" + t.TempDir(), "connection.failed.authentication.delay.ms=0",
		"sasl.enabled.mechanisms=SCRAM-SHA-256,SCRAM-SHA-512", "sasl.scram.users=admin=first",
	}
	as := func(user, password string) kgo.Opt {
		return kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha256Mechanism())
	}
	b, ctx := startBroker(t, given...), testContext(t)
	must(t, health.Check(ctx, b.static))
	admin := kadm.NewClient(newClient(t, b, as("admin", "first")))
	upsert := func(user string, iterations int32) kadm.UpsertSCRAM {
		return kadm.UpsertSCRAM{User: user, Mechanism: kadm.ScramSha256, Iterations: iterations, Password: "second"}
	}
	altered, err := admin.AlterUserSCRAMs(ctx,
		[]kadm.DeleteSCRAM{{User: "admin", Mechanism: kadm.ScramSha512}, {User: "absent", Mechanism: kadm.ScramSha256}},
		[]kadm.UpsertSCRAM{upsert("admin", 4096), upsert("a/b,c=ž", 8192), upsert("twice", 4096), upsert("twice", 4096), upsert("", 4096)})
	must(t, err)
	for user, want := range map[string]error{
		"admin": nil, "a/b,c=ž": nil, "absent": kerr.ResourceNotFound, "": kerr.UnacceptableCredential, "twice": kerr.DuplicateResource,
	} {
		if result, ok := altered[user]; !ok || !errors.Is(result.Err, want) {
			t.Errorf("%q: got %v, want %v", user, result.Err, want)
		}
	}
	weak := kmsg.AlterUserSCRAMCredentialsRequestUpsertion{Name: "weak", Mechanism: 1, Iterations: 4095, Salt: []byte("salt"), SaltedPassword: make([]byte, 32)}
	resp, err := (&kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{weak}}).
		RequestWith(ctx, newClient(t, b, as("admin", "second")))
	must(t, err)
	wantCode(t, resp.Results[0].ErrorCode, kerr.UnacceptableCredential)
	must(t, b.Close())

	b = startBroker(t, given...)
	must(t, ping(t, b.Addr(), as("a/b,c=ž", "second")))
	if ping(t, b.Addr(), as("admin", "first")) == nil {
		t.Error("the restart brought the declared password back")
	}
	admin = kadm.NewClient(newClient(t, b, as("admin", "second")))
	all, err := admin.DescribeUserSCRAMs(ctx)
	must(t, err)
	if got := fmt.Sprint(len(all), all["admin"].CredInfos, all["a/b,c=ž"].CredInfos); got != "2 [SCRAM-SHA-256=iterations=4096] [SCRAM-SHA-256=iterations=8192]" {
		t.Errorf("got %s", got)
	}
	_, err = admin.AlterUserSCRAMs(ctx, []kadm.DeleteSCRAM{{User: "a/b,c=ž", Mechanism: kadm.ScramSha256}}, nil)
	must(t, err)
	gone, err := admin.DescribeUserSCRAMs(ctx, "a/b,c=ž")
	must(t, err)
	if !errors.Is(gone["a/b,c=ž"].Err, kerr.ResourceNotFound) || ping(t, b.Addr(), as("a/b,c=ž", "second")) == nil {
		t.Errorf("the deleted user is still there: %v", gone)
	}
}

func TestUsersFromTheJAASFileInKafkaOpts(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "jaas.conf")
	must(t, os.WriteFile(path, fmt.Appendf(nil, "KafkaServer { %[1]s required user_all=a; };\nown.KafkaServer { %[1]s required user_own=a; %[2]s required user_all=a; };", jaas.Plain, jaas.Scram), 0o600))
	b, err := Start(testContext(t), Config{Environ: []string{
		"KAFKA_OPTS=-Djava.security.auth.login.config=" + path, "KAFKA_LOG_DIRS=" + t.TempDir(), "KAFKA_SASL_ENABLED_MECHANISMS=PLAIN",
		"KAFKA_LISTENERS=ALL://127.0.0.1:0,OWN://127.0.0.1:0", "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=ALL:SASL_PLAINTEXT,OWN:SASL_PLAINTEXT",
	}})
	must(t, err)
	defer b.Close()
	for _, l := range b.listeners {
		for _, user := range []string{"all", "own"} {
			err := ping(t, l.advertised.Address(), kgo.SASL(plain.Auth{User: user, Pass: "a"}.AsMechanism()))
			if (err == nil) != strings.EqualFold(user, l.advertised.Name) {
				t.Errorf("%s on %s: got %v", user, l.advertised.Name, err)
			}
		}
	}
}

func TestIncompleteSecurityStopsTheStart(t *testing.T) {
	const open, withPlain = "listeners=SASL_PLAINTEXT://127.0.0.1:0|", "listeners=SASL_PLAINTEXT://127.0.0.1:0|sasl.enabled.mechanisms=PLAIN|"
	const withTokens = open + "sasl.enabled.mechanisms=OAUTHBEARER|sasl.oauthbearer.jwks.endpoint.url="
	id := certtest.NewAuthority().Issue("a")
	withKey := "listeners=SSL://127.0.0.1:0|ssl.keystore.key=" + string(id.Keystore(certtest.PEM)) + "|"
	for given, want := range map[string]string{
		"listeners=SSL://127.0.0.1:0":                                        "ssl.keystore.location",
		withKey + "ssl.client.auth=required":                                 "ssl.truststore.location",
		withKey + "ssl.enabled.protocols=TLSv1.1":                            "no secure suite",
		withKey + "ssl.cipher.suites=TLS_RSA_WITH_RC4_128_SHA":               "no secure suite",
		open + "log.level=info":                                              "Kerberos",
		withPlain + "sasl.jaas.config=a.OwnLoginModule required b=hunter2;":  "cannot load Java",
		withPlain + "sasl.jaas.config=" + jaas.Plain + " required a=hunter2": "line 1: expected ';'",
		withPlain + "sasl.jaas.file=" + t.TempDir() + "/absent":              "no such file",
		withPlain + "sasl.mechanism.inter.broker.protocol=SCRAM-SHA-256":     "not in the sasl.enabled.mechanisms",
		withPlain + "controller.quorum.voters=9@" + reservedAddress(t):       "sasl.inter.broker.username",
		withTokens:                  "no unsigned tokens",
		withTokens + "file:/absent": "sasl.oauthbearer.expected.issuer",
		withTokens + "file:/absent|sasl.oauthbearer.expected.issuer=a": "sasl.oauthbearer.expected.audience",
	} {
		dir := filepath.Join(t.TempDir(), "data")
		_, err := Start(testContext(t), Config{Overrides: append(strings.Split(given, "|"), "log.dirs="+dir)})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Fatalf("%.150s: got %v, want %q", given, err, want)
		}
		if _, err := os.Stat(dir); err == nil {
			t.Errorf("%s: the start wrote before it stopped", want)
		}
	}
}

func TestBrokersReplicateByEachMechanismFromAColdStart(t *testing.T) {
	t.Parallel()
	authority, issuer := certtest.NewAuthority(), oauthtest.Start(t)
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-512", "OAUTHBEARER"} {
		t.Run(mechanism, func(t *testing.T) {
			voter := reservedAddress(t)
			shared := slices.Concat(issuer.Settings(), storesOf(t, "", authority.Issue("broker"), certtest.PEM), []string{
				"controller.quorum.voters=1@" + voter, "listener.security.protocol.map=CONTROLLER:SSL", everyMechanism,
				"default.replication.factor=2", "min.insync.replicas=2", "sasl.mechanism.inter.broker.protocol=" + mechanism,
				"sasl.jaas.config=" + jaas.Plain + " required username=broker password=own user_broker=own clientId=broker clientSecret=" + oauthtest.ClientSecret + ";",
				"sasl.oauthbearer.token.endpoint.url=" + issuer.URL + "/token",
			})
			first := startBroker(t, append(shared, "listeners=SASL_SSL://"+reservedAddress(t)+",CONTROLLER://"+voter)...)
			second := startBroker(t, append(shared, "listeners=SASL_SSL://"+reservedAddress(t), "node.id=2")...)
			eventually(t, "both brokers", func() bool { return first.image().Broker(2) != nil })
			carry(t, second, "t", kgo.DialTLSConfig(authority.ClientTLS()), kgo.SASL(plain.Auth{User: "broker", Pass: "own"}.AsMechanism()))
			must(t, health.Check(testContext(t), second.static))
		})
	}
}

func TestHealthOfANodeThatWouldRefuseItsOwnCertificate(t *testing.T) {
	t.Parallel()
	id := certtest.NewAuthority().Issue("broker")
	b := startBroker(t, "listeners=SSL://"+reservedAddress(t), "ssl.client.auth=required",
		"ssl.keystore.key="+string(id.Keystore(certtest.PEM)), "ssl.truststore.certificates="+string(certtest.NewAuthority().ChainPEM()))
	must(t, health.Check(testContext(t), b.static))
	must(t, b.Close())
	if health.Check(testContext(t), b.static) == nil {
		t.Fatal("a stopped node is healthy")
	}
}
