package settings

import (
	"strings"
	"testing"
	"time"
)

func TestMissingSecurityIsRefusedWithoutRepeatingSecrets(t *testing.T) {
	for given, want := range map[string]string{
		"security.inter.broker.protocol=SSL":                                                                                        "security.inter.broker.protocol",
		"listeners=SASL_SSL://:1 sasl.enabled.mechanisms=GSSAPI":                                                                    "no Kerberos",
		"listeners=SASL_SSL://:1 sasl.enabled.mechanisms=OAUTHBEARER":                                                               "no unsigned tokens",
		"listeners=SSL://:1 ssl.engine.factory.class=a.B":                                                                           "cannot load Java",
		"listeners=SSL://:1 listener.name.ssl.principal.builder.class=a.B":                                                          "cannot load Java",
		"principal.builder.class=a.B authorizer.class.name=" + standardAuthorizer:                                                   "cannot load Java",
		"authorizer.class.name=com.example.Authorizer":                                                                              "authorizer.class.name",
		"listeners=SASL_SSL://:1 sasl.enabled.mechanisms=PLAIN listener.name.sasl_ssl.plain.sasl.server.callback.handler.class=a.B": "cannot load Java",
		"listener.name.gone.ssl.keystore.key=hunter2":                                                                               "PEM text",
		"sasl.scram.credentials=hunter2":                                                                                            "kafka-storage",
		"listener.name.plaintext.ssl.client.auth=yes":                                                                               "listener.name.plaintext.ssl.client.auth",
		"ssl.keystore.key=hunter2":                                                                                                  "PEM text",
		"sasl.scram.users=hunter2":                                                                                                  "name=password",
		"ssl.principal.mapping.rules=RULE:a":                                                                                        "ssl.principal.mapping.rules",
		"config.providers=env sasl.plain.users=a=${env:hunter2}":                                                                    "placeholder",
		"sasl.oauthbearer.jwks.endpoint.url=https://a:hunter2@b/keys":                                                               "sasl.oauthbearer.jwks.endpoint.url",
		"sasl.scram.users=a=b,c=${hunter2}":                                                                                         "placeholder",
		"listener.name.plaintext.sasl.plain.users=a=${hunter2},c=d":                                                                 "placeholder",
		"sasl.inter.broker.password=${hunter2}":                                                                                     "placeholder",
		"http.ssl.client.auth=required":                                                                                             "does not implement",
		"http.trusted.proxies=10.0.0.1,nginx":                                                                                       "a list of addresses",
		"etcd.password=hunter2":                                                                                                     "etcd.password",
		"etcd.endpoints=http://root:hunter2@a:2379":                                                                                 "etcd.endpoints",
		"etcd.endpoints=https://a:1,b:1":                                                                                            "all of etcd.endpoints",
		"etcd.endpoints=a:1 etcd.ssl.truststore.location=/authority":                                                                "https://",
	} {
		_, _, err := FromMap(pairs(given))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want an error that names %q and no secret", given, err, want)
		}
	}
}

func TestPrefixesNarrowSecuritySettings(t *testing.T) {
	s, _ := load(t, Sources{Environ: []string{
		"KAFKA_LISTENERS=SSL://:1,SASL_SSL://:2,OUT://:3", "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=OUT:SASL_SSL",
		"KAFKA_SECURITY_INTER_BROKER_PROTOCOL=SASL_SSL",
		"KAFKA_SSL_CLIENT_AUTH=required", "KAFKA_LISTENER_NAME_OUT_SSL_CLIENT_AUTH=requested",
		"KAFKA_CONNECTIONS_MAX_REAUTH_MS=1", "KAFKA_LISTENER_NAME_SASL__SSL_CONNECTIONS_MAX_REAUTH_MS=2",
		"KAFKA_LISTENER_NAME_SASL_SSL_SCRAM___SHA___256_CONNECTIONS_MAX_REAUTH_MS=3",
		"KAFKA_LISTENER_NAME_SASL_SSL_SCRAM_SHA_512_CONNECTIONS_MAX_REAUTH_MS=4",
		`KAFKA_SASL_SCRAM_USERS=a=b=c\,d\\, e=f`,
		"KAFKA_OPTS=-Xmx1g -Djava.security.auth.login.config=/etc/jaas.conf -Da=b",
	}})
	equal(t, "between brokers", s.InterBrokerListener, "SASL_SSL")
	equal(t, "client certificates", []string{s.Security("SSL").TLS.ClientAuth, s.Security("SASL_SSL").TLS.ClientAuth, s.Security("OUT").TLS.ClientAuth},
		[]string{"required", "none", "requested"})
	equal(t, "sessions", []time.Duration{
		s.Mechanism("OUT", "PLAIN").MaxSession, s.Mechanism("SASL_SSL", "PLAIN").MaxSession,
		s.Mechanism("SASL_SSL", "SCRAM-SHA-256").MaxSession, s.Mechanism("SASL_SSL", "SCRAM-SHA-512").MaxSession,
	}, []time.Duration{1e6, 2e6, 3e6, 4e6})
	equal(t, "users", s.Logins().ScramUsers, map[string]string{"a": `b=c,d\`, "e": "f"})
	equal(t, "file", s.Security("OUT").SASL.JAASFile, "/etc/jaas.conf")
}

func TestWeakSpotsAreWarnedOf(t *testing.T) {
	for given, want := range map[string]string{
		"listeners=SSL://:1 controller.quorum.voters=9@a:1":                                "the metadata is reached without TLS",
		"listeners=SASL_PLAINTEXT://:1 etcd.endpoints=a:1":                                 "the metadata is reached without TLS",
		"listeners=SASL_SSL://:1 ssl.client.auth=required":                                 "listener.name.sasl_ssl.ssl.client.auth",
		"ssl.client.auth=required":                                                         "no listener is SSL",
		"sasl.scram.users=a=b":                                                             "no listener is SASL",
		"sasl.plain.users=a=b${c}":                                                         "no listener is SASL",
		"sasl.jaas.file=/jaas":                                                             "no listener is SASL",
		"listener.name.plaintext.ssl.client.auth=required":                                 "Listener PLAINTEXT is PLAINTEXT",
		"listeners=SSL://:1 listener.name.ssl.plain.sasl.jaas.config=a":                    "Listener SSL is SSL",
		"controller.quorum.voters=9@a:1 listener.name.controller.ssl.keystore.location=/k": "Listener CONTROLLER is PLAINTEXT",
		"ssl.keystore.location=/k":                                                         "no listener is SSL",
		"sasl.enabled.mechanisms=PLAIN":                                                    "no listener is SASL",
	} {
		if _, warnings, err := FromMap(pairs(given)); len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("%s: got %q, %v; want a warning with %q", given, warnings, err, want)
		}
	}
}
