//go:build compat

package compat

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"sazava/integration/internal/cluster"
	"sazava/internal/security/certtest"
	"sazava/internal/security/jaas"
	"sazava/internal/security/keystore"
	"sazava/internal/security/oauth/oauthtest"
)

func storeSettings(t *testing.T, id *certtest.Identity, format certtest.Format) (settings []string) {
	stores := must(id.Settings(t.TempDir(), format))(t)
	for _, key := range slices.Sorted(maps.Keys(stores)) {
		settings = append(settings, key+"="+stores[key])
	}
	return settings
}

// A securedSite has three nodes whose every listener is secured, and ACLs.
type securedSite struct {
	*site
	authority *certtest.Identity
	issuer    *oauthtest.Issuer
	// mutual is the address of a listener that goes by certificates. The site's own addresses go by SASL.
	mutual string
}

func startSecuredSite(t *testing.T) securedSite {
	c := securedSite{authority: certtest.NewAuthority(), issuer: oauthtest.Start(t)}
	c.site = &site{Cluster: cluster.Prepare(t, cluster.Config{Brokers: 3, Settings: append(c.issuer.Settings(),
		"listener.security.protocol.map=CONTROLLER:SSL", "inter.broker.listener.name=SASL_SSL",
		"ssl.client.auth=required", "ssl.principal.mapping.rules=RULE:^CN=(.*)$/$1/",
		"sasl.enabled.mechanisms=SCRAM-SHA-512,SCRAM-SHA-256,PLAIN,OAUTHBEARER", "connections.max.reauth.ms=1500",
		"sasl.inter.broker.username=node", "sasl.inter.broker.password=node-secret", "sasl.scram.users=admin=admin-secret",
		"listener.name.sasl_ssl.plain.sasl.jaas.config="+jaas.Plain+` required user_alice="alice-secret";`,
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users=User:node;User:admin",
		"min.insync.replicas=2",
	)})}
	for i, format := range []certtest.Format{certtest.JKS, certtest.PKCS12, certtest.PEM} {
		n := c.Nodes[i]
		c.mutual = must(c.Reserve())(t)
		listeners := fmt.Sprintf("listeners=SASL_SSL://%s,SSL://%s,CONTROLLER://%s", n.Address, c.mutual, n.ControllerAddress)
		succeed(t, n.Set(append(storeSettings(t, c.authority.Issue("node"), format), listeners)...))
		succeed(t, n.Start())
	}
	binary := must(cluster.Binary())(t)
	for _, n := range c.Nodes {
		eventually(t, "the node is healthy", func() bool {
			succeed(t, c.Crashed())
			return exec.CommandContext(t.Context(), binary, "health", n.SettingsFile()).Run() == nil
		})
	}
	c.admin = kadm.NewClient(c.as(t, "admin"))
	return c
}

func (c securedSite) as(t *testing.T, user string, options ...kgo.Opt) *kgo.Client {
	login := scram.Auth{User: user, Pass: user + "-secret"}.AsSha512Mechanism()
	return c.client(t, append(options, kgo.DialTLSConfig(c.authority.ClientTLS()), kgo.SASL(login))...)
}

// properties returns the settings file of a Java client that uses SASL.
func (c securedSite) properties(t *testing.T, mechanism, module, options string, more ...string) string {
	return tempFile(t, "client.properties", strings.Join(append(more,
		"security.protocol=SASL_SSL", "sasl.mechanism="+mechanism, "sasl.jaas.config="+module+" required "+options+";",
		"ssl.truststore.type=PEM", "ssl.truststore.location="+tempFile(t, "authority.pem", string(c.authority.ChainPEM())),
	), "\n"))
}

func TestASecuredClusterServesEachMechanism(t *testing.T) {
	c := startSecuredSite(t)
	c.createTopic(t, "secured", 1, 3)
	const alice = `username="alice" password="alice-secret"`
	asAdmin := c.properties(t, "SCRAM-SHA-512", jaas.Scram, `username="admin" password="admin-secret"`)
	configs := func(args ...string) string {
		return c.tool(t, "configs", append(args, "--command-config", asAdmin, "--entity-type", "users", "--entity-name", "alice")...).run()
	}
	for _, credential := range []string{"SCRAM-SHA-256=[iterations=8192,password=alice-secret]", "SCRAM-SHA-512=[password=alice-secret]"} {
		configs("--alter", "--add-config", credential)
	}
	shows(t, configs("--describe"), `SCRAM-SHA-256=iterations=8192`, `SCRAM-SHA-512=iterations=4096`)

	if err := c.as(t, "alice").ProduceSync(patient(t), &kgo.Record{Topic: "secured"}).FirstErr(); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Fatalf("with no ACL: got %v", err)
	}
	must(c.admin.CreateACLs(t.Context(), kadm.NewACLs().Allow("User:alice").Topics("secured").
		ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpRead, kadm.OpWrite)))(t)

	// This reader outlasts many sessions: it ends with the record that follows the failover.
	const recordsInAll = 71
	reader := c.tool(t, "consumer-perf-test", "--topic", "secured", "--num-records", strconv.Itoa(recordsInAll), "--timeout", "600000",
		"--print-metrics", "--command-config", asAdmin).start()

	written := 0
	next := func() string { written += 10; return numbers(written-10, 10) }
	tokens := c.issuer.URL + "/token"
	t.Setenv("JDK_JAVA_OPTIONS", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+tokens)
	for _, properties := range []string{
		c.properties(t, "PLAIN", jaas.Plain, alice),
		c.properties(t, "SCRAM-SHA-256", jaas.Scram, alice),
		c.properties(t, "OAUTHBEARER", jaas.OAuthBearer, `clientId="alice" clientSecret="`+oauthtest.ClientSecret+`"`, "sasl.oauthbearer.token.endpoint.url="+tokens,
			"sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler"),
	} {
		c.tool(t, "console-producer", "--topic", "secured", "--command-config", properties).input(next()).run()
	}
	id := c.authority.Issue("alice")
	byCertificate := tempFile(t, "client.properties", strings.Join(append(storeSettings(t, id, certtest.JKS), "security.protocol=SSL"), "\n"))
	tool(t, "console-producer", "--bootstrap-server", c.mutual, "--topic", "secured", "--command-config", byCertificate).input(next()).run()
	shows(t, c.tool(t, "topics", "--list", "--command-config", c.properties(t, "SCRAM-SHA-512", jaas.Scram, `username="alice" password="wrong"`)).refused(),
		`Authentication failed during authentication due to invalid credentials with SASL mechanism SCRAM-SHA-512`)

	authority := "ssl.ca.location=" + tempFile(t, "authority.pem", string(c.authority.ChainPEM()))
	kcatAs := func(mechanism, password string, args ...string) *command {
		return kcat(t, append(args, "-b", c.Bootstrap(), "-t", "secured", "-X", authority, "-X", "security.protocol=SASL_SSL",
			"-X", "sasl.mechanism="+mechanism, "-X", "sasl.username=alice", "-X", "sasl.password="+password)...)
	}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		kcatAs(mechanism, "alice-secret", "-P").input(next()).run()
	}
	shows(t, kcatAs("PLAIN", "wrong", "-L", "-m", "2").refused(), `Invalid username or password`)
	// kcat can make only unsigned tokens.
	shows(t, kcatAs("OAUTHBEARER", "", "-L", "-m", "2", "-X", "enable.sasl.oauthbearer.unsecure.jwt=true", "-X", "sasl.oauthbearer.config=principal=admin").refused(), `invalid_token`)
	equal(t, "what kcat reads by certificate", kcat(t, "-b", c.mutual, "-C", "-e", "-t", "secured", "-X", authority, "-X", "security.protocol=SSL",
		"-X", "ssl.key.location="+tempFile(t, "key.pem", string(id.KeyPEM())), "-X", "ssl.certificate.location="+tempFile(t, "chain.pem", string(id.ChainPEM()))).run(),
		numbers(0, written))

	leader := c.partition(t, "secured").Leader
	c.kill(t, leader)
	succeed(t, c.as(t, "alice").ProduceSync(patient(t), &kgo.Record{Topic: "secured"}).FirstErr())
	equal(t, "records after a failover", poll(t, c.as(t, "alice", kgo.ConsumeTopics("secured")), recordsInAll), numbers(0, written)+"\n")
	shows(t, reader.finish(), `:successful-reauthentication-total:.* : [1-9]`)

	configs("--alter", "--delete-config", "SCRAM-SHA-512")
	eventually(t, "the deleted credential is refused", func() bool { return errors.Is(c.as(t, "alice").Ping(t.Context()), kerr.SaslAuthenticationFailed) })
}

func TestStoresOfKeytoolAndOpenSSLLoad(t *testing.T) {
	dir := t.TempDir()
	run := func(program, args string) {
		fields := strings.Fields(strings.ReplaceAll(args, "./", dir+"/"))
		(&command{t: t, program: program, args: fields, shown: fields}).run()
	}
	loads := func(config keystore.Config) {
		t.Helper()
		equal(t, "it trusts its own certificate", must(config.Load())(t).TrustsOwn(), true)
	}
	run("openssl", "req -x509 -newkey rsa:2048 -nodes -subj /CN=a -keyout ./key -out ./certificate")
	certificate := string(must(os.ReadFile(filepath.Join(dir, "certificate")))(t))
	for _, cipher := range []string{"-v1 PBE-SHA1-3DES", "-v2 aes-256-cbc", "-v2 des3"} {
		run("openssl", "pkcs8 -topk8 -in ./key -out ./encrypted -passout pass:key-secret "+cipher)
		key := string(must(os.ReadFile(filepath.Join(dir, "encrypted")))(t))
		loads(keystore.Config{KeystoreKey: key, KeyPassword: "key-secret", KeystoreCertificateChain: certificate, TruststoreCertificates: certificate})
	}
	for _, format := range []string{"JKS", "PKCS12"} {
		store := " -noprompt -storepass secret -storetype " + format + " -keystore ./" + format
		run("keytool", "-genkeypair -keyalg RSA -keysize 2048 -dname CN=b -alias own -keypass secret"+store)
		run("keytool", "-importcert -alias authority -file ./certificate"+store)
		run("keytool", "-importcert -alias authority -file ./certificate"+store+".trust")
		path := filepath.Join(dir, format)
		loads(keystore.Config{KeystoreLocation: path, KeystorePassword: "secret", TruststoreLocation: path, TruststorePassword: "secret"})
		loads(keystore.Config{
			KeystoreKey: string(must(os.ReadFile(filepath.Join(dir, "key")))(t)) + certificate, TruststoreLocation: path + ".trust", TruststorePassword: "secret",
		})
	}
}
