package settings

import (
	"fmt"
	"slices"
	"strings"
)

const noSecurity = "Sazava has no TLS, SASL or ACLs, and will not serve unprotected where protection was asked for"

// asksForSecurity judges a key that has no row. It goes by the words in the
// key, so that it also catches per-listener forms and the names of images.
func asksForSecurity(key, text string) bool {
	key, text = strings.ToLower(key), strings.ToLower(strings.TrimSpace(text))
	switch {
	case text == "",
		strings.HasPrefix(key, "zookeeper."), // guards a connection that is never made
		strings.HasSuffix(key, "ssl.client.auth") && text == "none",
		strings.HasSuffix(key, "security.protocol") && text == "plaintext",
		key == "allow.everyone.if.no.acl.found" && text == "true":
		return false
	}
	guarded := []string{
		"ssl", "tls", "sasl", "jaas", "security", "keystore", "truststore", "acl", "authorizer",
		"principal", "delegation", "users", "password", "passwords",
	}
	words := strings.FieldsFunc(key, func(r rune) bool { return r == '.' || r == '_' || r == '-' })
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(guarded, word) })
}

// checkProtocol refuses a listener, named by key, that is not plainly PLAINTEXT.
func (s *Server) checkProtocol(key, name string) error {
	i := slices.IndexFunc(s.spelt.protocols, func(p listenerProtocol) bool { return p.listener == name })
	protocol := name
	switch {
	case i >= 0:
		protocol = s.spelt.protocols[i].protocol
	case isProtocol(name):
	case s.controllerRank(name) >= 0:
		protocol = plaintext
	default:
		return fmt.Errorf("%s names %q, which has no protocol: add %q to listener.security.protocol.map", key, name, name+":"+plaintext)
	}
	if protocol != plaintext {
		return fmt.Errorf("%s names %q, whose protocol is %s (see listener.security.protocol.map): %s", key, name, protocol, noSecurity)
	}
	return nil
}
