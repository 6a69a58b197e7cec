//go:build compose

package compose

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"sazava/internal/security/certtest"
)

// mountFiles returns the flags that put the files in a directory of a container.
func mountFiles(t *testing.T, target string, files map[string][]byte) []string {
	dir := t.TempDir()
	check(t, os.Chmod(dir, 0o755))
	for name, content := range files {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	return []string{"-v", dir + ":" + target + ":ro"}
}

func TestConfluentSecrets(t *testing.T) {
	port := freePort(t)
	authority := certtest.NewAuthority()
	own := authority.Issue("kafka")
	secrets := mountFiles(t, "/etc/kafka/secrets", map[string][]byte{
		"keystore.jks": own.Keystore(certtest.JKS), "truststore.jks": own.Truststore(certtest.JKS), "creds": []byte(certtest.Password + "\n"),
		"jaas.conf": []byte(`KafkaServer { org.apache.kafka.common.security.plain.PlainLoginModule required
			username="admin" password="a" user_admin="a" user_alice="secret"; };`),
	})
	broker := newNetwork(t).start(t, service{
		name: "kafka", flags: append(publish(port+":"+port), secrets...),
		environ: prefixed("KAFKA_", `ADVERTISED_LISTENERS=SASL_SSL://localhost:`+port+` SECURITY_INTER_BROKER_PROTOCOL=SASL_SSL
			SASL_ENABLED_MECHANISMS=PLAIN SASL_MECHANISM_INTER_BROKER_PROTOCOL=PLAIN OPTS=-Djava.security.auth.login.config=/etc/kafka/secrets/jaas.conf
			SSL_KEYSTORE_FILENAME=keystore.jks SSL_KEYSTORE_CREDENTIALS=creds SSL_KEY_CREDENTIALS=creds
			SSL_TRUSTSTORE_FILENAME=truststore.jks SSL_TRUSTSTORE_CREDENTIALS=creds`),
	})
	broker.awaitHealthy(t)
	servesHost(t, "localhost:"+port, kgo.DialTLSConfig(authority.ClientTLS()), kgo.SASL(plain.Auth{User: "alice", Pass: "secret"}.AsMechanism()))
}

func TestBitnamiSecrets(t *testing.T) {
	port := freePort(t)
	authority := certtest.NewAuthority()
	own := authority.Issue("kafka")
	certs := mountFiles(t, "/opt/bitnami/kafka/config/certs", map[string][]byte{
		"kafka.keystore.pem": own.ChainPEM(), "kafka.keystore.key": own.KeyPEM(), "kafka.truststore.pem": own.Truststore(certtest.PEM),
	})
	hook := mountFiles(t, "/docker-entrypoint-initdb.d", map[string][]byte{"hook.sh": []byte("echo the hook ran\n")})
	broker := newNetwork(t).start(t, service{
		name: "kafka", flags: append(append(publish(port+":9092"), certs...), hook...),
		environ: prefixed("KAFKA_", "TLS_TYPE=PEM CLIENT_USERS=alice,bob CLIENT_PASSWORDS=one,two INTER_BROKER_USER=broker INTER_BROKER_PASSWORD=three") +
			prefixed("KAFKA_CFG_", kraft(0, "0@kafka:9093")+`LISTENERS=SASL_SSL://:9092,CONTROLLER://:9093 ADVERTISED_LISTENERS=SASL_SSL://localhost:`+port+`
			LISTENER_SECURITY_PROTOCOL_MAP=CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL INTER_BROKER_LISTENER_NAME=SASL_SSL SASL_MECHANISM_INTER_BROKER_PROTOCOL=PLAIN`),
	})
	broker.awaitHealthy(t)
	contains(t, broker.logs(), "the hook ran")
	encrypted := kgo.DialTLSConfig(authority.Issue("client").ClientTLS())
	servesHost(t, "localhost:"+port, encrypted, kgo.SASL(plain.Auth{User: "alice", Pass: "one"}.AsMechanism()))
	servesHost(t, "localhost:"+port, encrypted, kgo.SASL(scram.Auth{User: "bob", Pass: "two"}.AsSha512Mechanism()))
}
