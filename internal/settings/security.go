package settings

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const notImplemented = "Sazava does not implement it, and will not serve with less protection than was asked for"

// asksForSecurity goes by the words in the key.
func asksForSecurity(key, text string) bool {
	key, text = strings.ToLower(key), strings.ToLower(strings.TrimSpace(text))
	if text == "" || strings.HasSuffix(key, "ssl.client.auth") && text == "none" {
		return false
	}
	guarded := []string{
		"ssl", "tls", "sasl", "jaas", "security", "keystore", "truststore", "acl", "authorizer",
		"principal", "delegation", "kerberos", "gssapi", "callback", "users", "password", "passwords",
	}
	words := strings.FieldsFunc(key, func(r rune) bool { return r == '.' || r == '_' || r == '-' })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(guarded, word) })
}

// checkProtocol refuses a listener, named by key, whose protocol is unknown.
func (s *Server) checkProtocol(key, name string) error {
	if s.Protocol(name) == "" {
		return fmt.Errorf("%s names %q, which has no protocol: add %q to listener.security.protocol.map", key, name, name+":"+plaintext)
	}
	return nil
}

// resolveSecurity checks what the settings of authentication mean together.
func (s *Server) resolveSecurity() error {
	if slices.ContainsFunc(s.EtcdEndpoints, func(e string) bool { return isHTTPS(e) != isHTTPS(s.EtcdEndpoints[0]) }) {
		return errors.New("either all of etcd.endpoints start with https://, or none does")
	}
	asked := s.security.interBrokerProtocol
	if actual := s.Protocol(s.InterBrokerListener); s.IsBroker && asked != "" && asked != actual {
		return fmt.Errorf("security.inter.broker.protocol is %s, but brokers would use listener %s, which is %s", asked, s.InterBrokerListener, actual)
	}
	err := s.checkScopes()
	for _, listener := range s.served() {
		err = errors.Join(err, s.checkClasses(listener), s.checkOffers(listener))
	}
	return err
}

// served names the listeners at which this node takes connections.
func (s *Server) served() (names []string) {
	for _, listener := range s.Listeners {
		names = append(names, listener.Name)
	}
	if s.ControllerListener != nil {
		names = append(names, s.ControllerListener.Name)
	}
	return names
}

// interBrokerByProtocol returns the name of the first listener that has security.inter.broker.protocol, or "".
func (s *Server) interBrokerByProtocol() string {
	asked := s.security.interBrokerProtocol
	if _, ok := named(s.Listeners, asked); ok {
		return asked
	}
	for _, listener := range s.Listeners {
		if s.Protocol(listener.Name) == asked {
			return listener.Name
		}
	}
	return ""
}

// securityWarnings name what may be less protected than its operator thinks.
func (s *Server) securityWarnings() (warnings []string) {
	controller := s.ControllerSecurity()
	login := s.Security(s.ControllerLogin())
	usesTLS, usesSASL := controller.UsesTLS || login.UsesTLS, login.UsesSASL
	if len(s.Voters) > 0 && len(s.spelt.controllerNames) > 0 {
		warnings = s.idleKeyWarnings(s.spelt.controllerNames[0], controller)
	}
	for _, listener := range s.Listeners {
		c := s.Security(listener.Name)
		usesTLS, usesSASL = usesTLS || c.UsesTLS, usesSASL || c.UsesSASL
		warnings = append(warnings, s.idleKeyWarnings(listener.Name, c)...)
		if c.UsesTLS && c.UsesSASL && c.TLS.ClientAuth == "none" && strings.EqualFold(s.layers.static["ssl.client.auth"], "required") {
			warnings = append(warnings, fmt.Sprintf("listener %s asks for no certificate: with SASL, only %s%s.ssl.client.auth counts",
				listener.Name, listenerPrefix, strings.ToLower(listener.Name)))
		}
	}
	for _, listener := range s.served() {
		warnings = append(warnings, s.withheld(listener)...)
	}
	for _, v := range s.security.given {
		if !s.namesListener(v) {
			warnings = append(warnings, noEffectWarning(v.given, "Its prefix names no listener, or a mechanism that is not "+alternatives(mechanisms())+"."))
		}
	}
	if !usesTLS && s.asksFor("ssl.keystore.location", "ssl.keystore.key", "ssl.client.auth") {
		warnings = append(warnings, "the ssl settings do not protect Kafka's clients: no listener is SSL or SASL_SSL")
	}
	if !usesSASL && s.IsBroker && s.asksFor("sasl.enabled.mechanisms", "sasl.jaas.config", "sasl.jaas.file",
		"sasl.plain.users", "sasl.scram.users", "sasl.oauthbearer.jwks.endpoint.url") {
		warnings = append(warnings, "the sasl settings have no effect: no listener is SASL_PLAINTEXT or SASL_SSL")
	}
	if (usesTLS || usesSASL) && s.metadataIsOpen() {
		warnings = append(warnings, "the metadata is reached without TLS: whoever reaches the controller listener, or etcd, can read and change all of it, users and ACLs too")
	}
	return warnings
}

func (s *Server) asksFor(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return asksForSecurity(key, s.layers.static[key]) })
}

// idleKeyWarnings name the keys that are meant to secure a listener whose protocol has no use for them.
func (s *Server) idleKeyWarnings(listener string, c Security) (warnings []string) {
	scopes := []string{listenerScope(listener)}
	for _, mechanism := range mechanisms() {
		scopes = append(scopes, listenerScope(listener+"."+mechanism))
	}
	for _, v := range s.security.scoped {
		idle := strings.HasPrefix(v.key, "ssl.") && !c.UsesTLS || strings.HasPrefix(v.key, "sasl.") && !c.UsesSASL
		if idle && slices.Contains(scopes, v.scope) && asksForSecurity(v.key, v.text) {
			warnings = append(warnings, noEffectWarning(v.given, fmt.Sprintf("Listener %s is %s.", listener, s.Protocol(listener))))
		}
	}
	return warnings
}

// JAASFileIn returns the JAAS file that KAFKA_OPTS names to the JVM, or "".
func JAASFileIn(environ []string) (path string) {
	option := regexp.MustCompile(`-Djava\.security\.auth\.login\.config==?(?:file:)?["']?([^\s"']+)`)
	for _, variable := range environ {
		if found := option.FindAllStringSubmatch(variable, -1); found != nil && strings.HasPrefix(variable, "KAFKA_OPTS=") {
			path = found[len(found)-1][1]
		}
	}
	return path
}
