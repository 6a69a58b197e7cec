package settings

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func (s *Server) httpRows() []setting {
	return []setting{
		row("http.listener", "localhost:9644", addressOrOff(&s.HTTPListener),
			"Where the health checks, the metrics and the console are served, over HTTP and, [given a certificate](../operate/monitoring.md#https), HTTPS. An empty host means every interface. If it is not set, a taken port only warns, and a broker inside a Go program serves no HTTP."),
		row("http.pprof.enable", "false", boolean(&s.HTTPPprof), "Serves Go's profiles under `/debug/pprof/`, to anyone who reaches `http.listener`."),
		row("http.metrics.names.enable", unset, boolean(&s.HTTPMetricNames),
			"Whether `/metrics`, which asks for no login, names topics and groups. Unset, it does unless there is an authorizer or a listener that authenticates."),
		row("http.console.enable", "true", boolean(&s.HTTPConsole), "Serves the web console at `/`."),
		row("http.console.write.enable", unset, boolean(&s.HTTPConsoleWrites),
			"Whether the console may [change things](../operate/console.md#changing-things). Unset, it may for a user who has logged in, and on a loopback `http.listener`."),
		row("http.console.listener.name", unset, anyText(&s.HTTPConsoleListener),
			"The listener whose client the console is. Unset, it is [one that takes a password](../operate/console.md#who-sees-what), or on a broker with no security the inter-broker listener."),
		row("http.allowed.hosts", unset, list(&s.HTTPAllowedHosts, "a list of host names"),
			"Further names by which a browser may reach the console. Addresses, `localhost` and the advertised hosts always work."),
		row("http.trusted.proxies", unset, listOf(&s.security.httpProxies, "a list of addresses, or of ranges such as 10.0.0.0/24", addressRange),
			"The proxies that end TLS in front of the console. From another machine, only they may pass on a login over plain HTTP."),
	}
}

func addressRange(text string) (netip.Prefix, bool) {
	if address, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), true
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix, err == nil
}

// HTTPProxies returns the addresses in http.trusted.proxies.
func (s *Server) HTTPProxies() []netip.Prefix { return s.security.httpProxies }

// servesHTTP picks the TLS keys that may have the prefix "http.". The port never asks for a certificate.
func servesHTTP(key string) bool {
	return strings.HasPrefix(key, "ssl.keystore.") || slices.Contains([]string{"ssl.key.password", "ssl.enabled.protocols", "ssl.cipher.suites"}, key)
}

// HTTPSecurity returns the TLS of the HTTP port: the keys with the prefix "http.", over those with
// none or, if they name no key store, the first TLS listener's. It reports whether any has that prefix.
func (s *Server) HTTPSecurity() (c Security, own bool) {
	for _, row := range c.TLS.rows() {
		s.assign(row)
	}
	stores := &c.TLS.Stores
	hasKey := func() bool { return stores.KeystoreLocation != "" || stores.KeystoreKey != "" }
	for _, listener := range s.Listeners {
		if asked := s.Security(listener.Name); asked.UsesTLS && !hasKey() {
			c.TLS = asked.TLS
		}
	}
	for _, source := range []string{"ssl.keystore.location", "ssl.keystore.key"} {
		if _, ok := s.scopedText(source, httpPrefix); ok {
			stores.KeystoreLocation, stores.KeystoreKey, stores.KeystoreCertificateChain, stores.KeystoreKeyLocation = "", "", "", ""
		}
	}
	for _, row := range c.TLS.rows() {
		if text, ok := s.scopedText(row.key, httpPrefix); ok {
			own = true
			row.value.set(text)
		}
	}
	c.TLS.ClientAuth, stores.TruststoreLocation, stores.TruststoreCertificates = "none", "", ""
	c.UsesTLS = hasKey()
	return c, own
}

func addressOrOff(field *string) value {
	return parsed(field, kmsg.ConfigTypeString, "host:port, or off", func(text string) (string, bool) {
		if text == "" || strings.EqualFold(text, "off") {
			return "", true
		}
		_, _, ok := splitAddress(text)
		return text, ok
	})
}
