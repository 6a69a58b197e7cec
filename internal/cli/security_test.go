package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"sazava/internal/security/certtest"
	"sazava/internal/testport"
)

func TestUsersAndACLsOverTLS(t *testing.T) {
	dir, authority := t.TempDir(), certtest.NewAuthority()
	file := func(name string, content []byte) string {
		succeed(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	port, err := testport.Reserve()
	succeed(t, err)
	defer port.Close()
	settings := []string{
		"listeners=SASL_SSL://" + port.Address(), "sasl.enabled.mechanisms=SCRAM-SHA-256,SCRAM-SHA-512,PLAIN", "sasl.plain.users=admin=root-secret",
		"listener.name.sasl_ssl.ssl.client.auth=required", "super.users=User:admin", "create.topics=orders:1:1",
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
	}
	stores, err := authority.Issue("broker").Settings(t.TempDir(), certtest.PEM)
	succeed(t, err)
	for key, value := range stores {
		settings = append(settings, key+"="+value)
	}
	admin, identity := newShell(t, 1, settings...), authority.Issue("client")
	admin.env = map[string]string{"SAZAVA_COMMAND_CONFIG": file("admin.properties", fmt.Appendf(nil,
		"\ufeffbootstrap.servers=%s\r\nsecurity.protocol=SASL_SSL \r\nsasl.mechanism=PLAIN\r\n"+
			"sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\\r\n  username=\"admin\" password=\"root-secret\";\r\n"+
			"ssl.truststore.location=%s\r\nssl.truststore.password=%s\r\nssl.keystore.location=%s\r\nssl.keystore.password=%[3]s\r\n",
		port.Address(), file("trust.jks", identity.Truststore(certtest.JKS)), certtest.Password, file("key.p12", identity.Keystore(certtest.PKCS12))))}
	alice := &shell{t: t, env: map[string]string{
		"SAZAVA_BOOTSTRAP_SERVER": port.Address(), "SAZAVA_USER": "alice", "SAZAVA_PASSWORD": "pass word", "SAZAVA_TLS_CA": file("ca.pem", authority.ChainPEM()),
		"SAZAVA_TLS_CERT": file("cert.pem", identity.ChainPEM()), "SAZAVA_TLS_KEY": file("key.pem", identity.KeyPEM()),
	}}

	admin.fails("", "user set alice", "empty")
	admin.feed("pass word\r\n", "user set alice")
	admin.shows("user list", "alice SCRAM-SHA-256 4096", "alice SCRAM-SHA-512 4096")
	alice.fails("", "topic list --password wrong", "logging in")
	alice.fails("", "topic list --tls-ca "+file("other.pem", certtest.NewAuthority().ChainPEM()), "unknown authority")
	alice.fails("x", "produce orders", "AUTHORIZATION_FAILED")

	admin.run("acl allow alice --producer --consumer -t ord --prefix")
	alice.feed("x", "produce orders --mechanism scram-sha-256")
	alice.shows("topic describe orders", "0 1 1 1 0 1 -")
	alice.fails("", "consume orders -g g -n 1", "GROUP_AUTHORIZATION_FAILED")
	admin.run("acl allow alice --consumer -g g")
	alice.prints("consume orders -g g -n 1", "x\n")
	admin.run("acl deny alice -o read -t orders")
	alice.fails("", "consume orders -n 1", "AUTHORIZATION_FAILED")
	admin.shows("acl list -t orders", `DENY User:alice \* READ TOPIC LITERAL orders`)
	admin.fails("", "acl allow alice -o write -g g", "no meaning")
	admin.fails("", "acl delete alice -t ", "empty")
	admin.run("acl delete alice -t orders")
	alice.prints("consume orders -n 1", "x\n")
	admin.run("acl delete alice")
	admin.prints("acl list --json", "[]\n")

	admin.run("user delete alice")
	admin.fails("", "user delete alice", "no such user")
	alice.fails("", "topic list", "logging in")
}
