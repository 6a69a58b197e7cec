package settings

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"sazava/internal/security/principal"
	"sazava/internal/security/sasl"
)

const (
	kafkaSecurity = "org.apache.kafka.common.security."
	goesWithJava  = "It chooses among Java's providers."
)

func mechanisms() []string { return []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"} }

func (t *TLS) rows() []setting {
	k := &t.Stores
	format := func() value { return anyText(new(string)) }
	return []setting{
		row("ssl.keystore.location", unset, anyText(&k.KeystoreLocation), "A file with this node's key and its certificates. It is read again when it changes."),
		row("ssl.keystore.key.location", unset, anyText(&k.KeystoreKeyLocation), "A PEM file with the key, if `ssl.keystore.location` has only the certificates. It is read again too."),
		row("ssl.keystore.type", "JKS", format(), "The format is told from the file's contents, whatever this says."),
		row("ssl.keystore.password", unset, password(&k.KeystorePassword), "The password of a JKS or PKCS12 key store.").secret(),
		row("ssl.key.password", unset, password(&k.KeyPassword), "The password of an encrypted PEM key, or of a JKS key that has its own.").secret(),
		row("ssl.keystore.key", unset, pemText(&k.KeystoreKey), "The key itself, in place of a file.").secret(),
		row("ssl.keystore.certificate.chain", unset, pemText(&k.KeystoreCertificateChain), "The certificates that go with `ssl.keystore.key`.").secret(),
		row("ssl.truststore.location", unset, anyText(&k.TruststoreLocation),
			"A file with the authorities to trust. It is read again when it changes. Unset, servers are checked against the system's."),
		row("ssl.truststore.type", "JKS", format(), "As `ssl.keystore.type`."),
		row("ssl.truststore.password", unset, password(&k.TruststorePassword), "The password of a JKS or PKCS12 trust store.").secret(),
		row("ssl.truststore.certificates", unset, pemText(&k.TruststoreCertificates), "The authorities themselves, in place of a file.").secret(),
		row("ssl.client.auth", "none", anyCase(oneOf(&t.ClientAuth, "none", "requested", "required")),
			"Whether clients show a certificate. On a SASL_SSL listener only the form with the listener's prefix counts, as in Kafka."),
		row("ssl.principal.mapping.rules", "DEFAULT", mappingRules(&t.MappingRules), "How a certificate's subject becomes a user's name. The first rule that matches counts."),
		row("ssl.endpoint.identification.algorithm", "https", hostCheck(&t.CheckHost), "Empty, this node takes a trusted certificate from another whatever host it names."),
		row("ssl.enabled.protocols", "TLSv1.2,TLSv1.3", tlsVersions(&t.Protocols), "The versions of TLS. Those before 1.2 are never used. Empty means the default."),
		row("ssl.cipher.suites", "", list(&t.CipherSuites, "a list of IANA names"), "The cipher suites, of those that Go deems secure. Naming any of TLS 1.3's allows all three."),
		row(engineFactoryKey, unset, className(), "A class that is not Kafka's own stops the start, if a listener has TLS."),
		row("ssl.protocol", "TLSv1.3", anyText(new(string)), "`ssl.enabled.protocols` chooses the versions.").ignored(),
		row("ssl.keymanager.algorithm", "SunX509", anyText(new(string)), goesWithJava).ignored(),
		row(trustManagerKey, "PKIX", anyText(new(string)), "Go checks certificates itself. An algorithm that is not the JDK's own stops the start, if a listener has TLS.").ignored(),
		row("ssl.secure.random.implementation", unset, anyText(new(string)), goesWithJava).ignored(),
	}
}

func (a *SASL) rows() []setting {
	o := &a.OAuth
	return []setting{
		row("sasl.enabled.mechanisms", "", upperCase(list(&a.Mechanisms, "a list of "+alternatives(mechanisms()))), "The mechanisms of SASL listeners. Any other, such as GSSAPI, is not offered."),
		row("sasl.jaas.config", unset, password(&a.JAAS), "A login module. Its `user_<name>` options are PLAIN's users, and `username` and `password` this broker's own login.").secret(),
		row("sasl.jaas.file", unset, anyText(&a.JAASFile),
			"A JAAS file, whose section `<listener>.KafkaServer` or `KafkaServer` serves where `sasl.jaas.config` is unset. Unset, it is the `java.security.auth.login.config` in `KAFKA_OPTS`."),
		row("sasl.plain.users", unset, users(&a.PlainUsers), "Further users of PLAIN. A backslash goes before a comma or a backslash in a password.").secret(),
		row("sasl.server.max.receive.size", "65536", raised(integer(&a.MaxReceiveSize, 1024), 1024), "The largest request before a client has logged in."),
		row("connections.max.reauth.ms", "0", raised(longMillis(&a.MaxSession, 0), 0), "A client must log in again within this time; 0 means never."),
		row("sasl.oauthbearer.jwks.endpoint.url", unset, resource(&o.KeysURL), "The keys that sign tokens.").secret(),
		row("sasl.oauthbearer.jwks.endpoint.refresh.ms", "3600000", longMillis(&o.KeysRefresh, 1), "Keys older than this are read again. So they are when a token names an unknown one."),
		row("sasl.oauthbearer.expected.issuer", unset, anyText(&o.Issuer), "The `iss` that a token must have."),
		row("sasl.oauthbearer.expected.audience", unset, list(&o.Audiences, "a list of audiences"), "A token's `aud` must have one of these."),
		row("sasl.oauthbearer.allow.unverified.issuer", "false", boolean(&o.AnyIssuer), "Lets the issuer be unset."),
		row("sasl.oauthbearer.allow.unverified.audience", "false", boolean(&o.AnyAudience), "Lets the audience be unset."),
		row("sasl.oauthbearer.sub.claim.name", "sub", anyText(&o.UserClaim), "The claim that names the user."),
		row("sasl.oauthbearer.clock.skew.seconds", "30", duration(&o.ClockSkew, time.Second, 0), "How far the issuer's clock may be from this one."),
		row("sasl.oauthbearer.token.endpoint.url", unset, resource(&o.TokenURL), "Where this broker gets its own token, if brokers use OAUTHBEARER among themselves.").secret(),
		row("sasl.oauthbearer.client.credentials.client.id", unset, anyText(&o.ClientID), "Its id there. Unset, it is the JAAS option `clientId`."),
		row("sasl.oauthbearer.client.credentials.client.secret", unset, password(&o.ClientSecret), "Its secret there. Unset, it is the JAAS option `clientSecret`.").secret(),
		row("sasl.oauthbearer.scope", unset, anyText(&o.Scope), "The scope that it asks for. Unset, it is the JAAS option `scope`."),
		row("sasl.oauthbearer.scope.claim.name", "scope", anyText(new(string)), "Only custom authorizers read a token's scope.").ignored(),
		row(serverHandlerKey, unset, className(), "Sazava does what Kafka's own handlers do. A mechanism that has another is not offered."),
		row(tokenValidatorKey, unset, className(), "The same."),
		row("sasl.login.callback.handler.class", unset, className(), "Sazava logs in as Kafka's own handlers do, whatever this says."),
		row(principalBuilderKey, unset, className(), "A class that is not Kafka's own stops the start, if there is TLS, SASL or an authorizer."),
	}
}

// loginRows are the settings of authentication that cannot differ between listeners.
func (s *Server) loginRows() []setting {
	l := &s.security.logins
	return []setting{
		row("sasl.scram.users", unset, users(&l.ScramUsers), "SCRAM users that a starting broker creates, for both hashes, unless they exist. Spelt as `sasl.plain.users`.").secret(),
		row(ScramCredentialsKey, unset, credentials(&l.ScramCredentials), "The same for users whose passwords are salted already. `kafka-storage format --add-scram` sets it.").secret(),
		row("sasl.mechanism.inter.broker.protocol", unset, upperCase(anyText(&l.Mechanism)), "How brokers log in to one another. Unset, it is the first mechanism of their listener."),
		row("sasl.inter.broker.username", unset, anyText(&l.Username), "This broker's own user. Unset, it is the JAAS option `username`."),
		row("sasl.inter.broker.password", unset, password(&l.Password), "Its password. Unset, it is the JAAS option `password`.").secret(),
		row("connection.failed.authentication.delay.ms", "100", millis(&l.FailureDelay, 0), "The wait before a client learns that its login has failed."),
		// Any name is taken, since templates set Kafka's default, GSSAPI, for a listener that has no SASL.
		row("sasl.mechanism.controller.protocol", unset, upperCase(anyText(&l.ControllerMechanism)),
			"How nodes log in to a controller listener that has SASL. Unset, it is the first mechanism of that listener."),
	}
}

func password(field *string) value {
	v := anyText(field)
	v.kind = kmsg.ConfigTypePassword
	return v
}

// pemText catches a value whose further lines became keys, before a warning repeats them.
func pemText(field *string) value {
	return parsed(field, kmsg.ConfigTypePassword, "PEM text, with a backslash at each line's end in a file", func(text string) (string, bool) {
		return text, text == "" || strings.Contains(text, "-----END ")
	})
}

func upperCase(v value) value {
	return value{v.kind, v.accepts, func(text string) bool { return v.store(strings.ToUpper(text)) }}
}

// hostCheck takes any other word for https, which errs on the safe side.
func hostCheck(field *bool) value {
	return parsed(field, kmsg.ConfigTypeString, "https, or empty", func(text string) (bool, bool) { return text != "", true })
}

func tlsVersions(field *[]string) value {
	v := list(field, "a list such as TLSv1.2,TLSv1.3")
	return value{v.kind, v.accepts, func(text string) bool { return v.store(cmp.Or(text, "TLSv1.2,TLSv1.3")) }}
}

func mappingRules(field *principal.Rules) value {
	return parsed(field, kmsg.ConfigTypeString, "a list of DEFAULT or RULE:pattern/replacement/[LU]", func(text string) (principal.Rules, bool) {
		rules, err := principal.ParseRules(text)
		return rules, err == nil
	})
}

// ScramCredentialsKey holds Logins.ScramCredentials as JSON.
const ScramCredentialsKey = "sasl.scram.credentials"

func credentials(field *Credentials) value {
	return parsed(field, kmsg.ConfigTypePassword, "what `kafka-storage` writes", func(text string) (all Credentials, ok bool) {
		ok = text == "" || json.Unmarshal([]byte(text), &all) == nil
		for _, byHash := range all {
			for hash, c := range byHash {
				ok = ok && slices.Contains(sasl.Hashes(), hash) && len(c.StoredKey) == hash.Size() && c.Iterations >= sasl.IterationsMin && c.Iterations <= sasl.IterationsMax
			}
		}
		return all, ok
	})
}

func resource(field *string) value {
	return parsed(field, kmsg.ConfigTypeString, "an https, http or file URL without a password", func(text string) (string, bool) {
		location, err := url.Parse(text)
		return text, text == "" || err == nil && slices.Contains([]string{"https", "http", "file"}, location.Scheme) && location.User == nil
	})
}

func users(field *map[string]string) value {
	return parsed(field, kmsg.ConfigTypePassword, "a list of name=password", func(text string) (map[string]string, bool) {
		const comma = "\x00"
		passwords := map[string]string{}
		for _, item := range items(strings.NewReplacer(`\\`, `\`, `\,`, comma).Replace(text)) {
			name, secret, _ := strings.Cut(strings.ReplaceAll(item, comma, ","), "=")
			if name == "" || secret == "" {
				return nil, false
			}
			passwords[name] = secret
		}
		return passwords, true
	})
}
