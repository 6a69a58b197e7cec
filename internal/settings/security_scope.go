package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"sazava/internal/security/keystore"
	"sazava/internal/security/principal"
	"sazava/internal/security/sasl"
)

// Security is how one listener protects its connections. Fields are named after their keys.
type Security struct {
	UsesTLS, UsesSASL bool
	TLS               TLS
	SASL              SASL
}

// TLS holds the ssl.* settings.
type TLS struct {
	Stores       keystore.Config
	ClientAuth   string // none, requested or required
	MappingRules principal.Rules
	CheckHost    bool
	Protocols    []string
	CipherSuites []string
}

// SASL holds the sasl.* settings that may differ between listeners and mechanisms.
type SASL struct {
	Mechanisms     []string
	JAAS, JAASFile string
	PlainUsers     map[string]string
	MaxReceiveSize int32
	MaxSession     time.Duration // 0 for no limit
	OAuth          OAuth
}

// OAuth holds the sasl.oauthbearer.* settings.
type OAuth struct {
	KeysURL                string
	KeysRefresh, ClockSkew time.Duration
	Issuer, UserClaim      string
	Audiences              []string
	AnyIssuer, AnyAudience bool

	TokenURL, ClientID, ClientSecret, Scope string
}

// Credentials holds SCRAM users by name.
type Credentials map[string]map[sasl.Hash]sasl.Credential

// Logins holds the settings of authentication that all listeners share.
type Logins struct {
	ScramUsers       map[string]string
	ScramCredentials Credentials
	// Mechanism, Username and Password are how this broker logs in to the others.
	Mechanism, Username, Password string
	// ControllerMechanism is how this node logs in to a controller listener that has SASL.
	ControllerMechanism string
	FailureDelay        time.Duration
}

// securityText holds the settings of authentication as they were given.
type securityText struct {
	logins              Logins
	interBrokerProtocol string
	// scoped has the run-time values before those given at the start.
	scoped, given []scopedValue
	httpProxies   []netip.Prefix
}

// A scopedValue is a setting that was given under a prefix.
type scopedValue struct {
	given string // the whole key
	scope string // the prefix, as scopeOf spells it
	key   string
	text  string
	// fault is what is wrong with text, which matters only if the prefix names a listener.
	fault error
	// dynamic is set for a run-time value.
	dynamic bool
}

const (
	listenerPrefix = "listener.name."
	etcdPrefix     = "etcd."
	httpPrefix     = "http."
)

// scopeOf lets the separators be alike, since a variable's name cannot easily tell them apart.
func scopeOf(prefix string) string {
	return strings.NewReplacer("_", ".", "-", ".").Replace(strings.ToLower(prefix))
}

func listenerScope(listener string) string { return scopeOf(listenerPrefix + listener + ".") }

func (c *Security) rows() []setting { return append(c.TLS.rows(), c.SASL.rows()...) }

// findScoped returns the row of which key is a form with a prefix, under that longer key.
func findScoped(key string) (row setting, scoped scopedValue, ok bool) {
	rows := new(Security).rows()
	if !strings.HasPrefix(key, listenerPrefix) {
		rows = slices.DeleteFunc(new(TLS).rows(), func(r setting) bool {
			return key != etcdPrefix+r.key && (key != httpPrefix+r.key || !servesHTTP(r.key))
		})
	}
	for _, row := range rows {
		if strings.HasSuffix(key, "."+row.key) {
			scoped = scopedValue{given: key, scope: scopeOf(strings.TrimSuffix(key, row.key)), key: row.key}
			row.key = key
			return row, scoped, true
		}
	}
	return row, scoped, false
}

// scopedText returns what key is given under the first of scopes that has it.
func (s *Server) scopedText(key string, scopes ...string) (text string, ok bool) {
	for _, scope := range scopes {
		if i := slices.IndexFunc(s.security.scoped, func(v scopedValue) bool { return v.key == key && v.scope == scope }); i >= 0 {
			return s.security.scoped[i].text, true
		}
	}
	return "", false
}

// Security returns the settings of a listener, which need not be one of this node's.
// Its mechanisms are those that can be offered.
func (s *Server) Security(listener string) Security {
	c := s.securityIn(listener)
	c.SASL.Mechanisms = slices.DeleteFunc(distinct(c.SASL.Mechanisms), func(m string) bool { return s.whyNotOffered(listener, m) != "" })
	return c
}

// Mechanism returns the settings of one of a listener's SASL mechanisms.
func (s *Server) Mechanism(listener, mechanism string) SASL {
	return s.securityIn(listener, listenerScope(listener+"."+mechanism)).SASL
}

func (s *Server) securityIn(listener string, narrower ...string) Security {
	protocol, scopes := s.Protocol(listener), slices.Concat(narrower, []string{listenerScope(listener)})
	c := Security{UsesTLS: strings.HasSuffix(protocol, "SSL"), UsesSASL: strings.HasPrefix(protocol, "SASL")}
	for _, row := range c.rows() {
		if text, ok := s.scopedText(row.key, scopes...); ok {
			row.value.set(text)
		} else if row.key == "ssl.client.auth" && c.UsesSASL {
			row.value.set(row.def)
		} else {
			s.assign(row)
		}
	}
	return c
}

// ControllerSecurity returns the settings of connections to the voters, or to an external etcd.
func (s *Server) ControllerSecurity() (c Security) {
	switch {
	case len(s.EtcdEndpoints) > 0:
		c.UsesTLS = isHTTPS(s.EtcdEndpoints[0])
		for _, row := range c.TLS.rows() {
			if text, ok := s.scopedText(row.key, etcdPrefix); ok {
				row.value.set(text)
			} else if row.def != unset {
				row.value.set(row.def)
			}
		}
	case len(s.Voters) > 0 && len(s.spelt.controllerNames) > 0:
		c = s.Security(s.spelt.controllerNames[0])
		if !c.UsesSASL {
			c.TLS.ClientAuth = "required" // the port gives full access to the metadata
		}
	}
	return c
}

func isHTTPS(endpoint string) bool { return strings.HasPrefix(endpoint, "https://") }

// Logins returns the settings of authentication that all listeners share.
func (s *Server) Logins() Logins { return s.security.logins }

// Protocol returns PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL, or "" for a listener that has none.
func (s *Server) Protocol(listener string) string {
	listener = strings.ToUpper(listener)
	i := slices.IndexFunc(s.spelt.protocols, func(p listenerProtocol) bool { return p.listener == listener })
	switch {
	case i >= 0:
		return s.spelt.protocols[i].protocol
	case isProtocol(listener):
		return listener
	case s.controllerRank(listener) >= 0:
		return plaintext
	}
	return ""
}

// namesListener is false for a prefix that Kafka would never look under.
func (s *Server) namesListener(v scopedValue) bool {
	if v.scope == etcdPrefix || v.scope == httpPrefix {
		return true
	}
	names := slices.Clone(s.spelt.controllerNames)
	for _, listener := range s.spelt.listeners {
		names = append(names, listener.Name)
	}
	for _, mapped := range s.spelt.protocols {
		names = append(names, mapped.listener)
	}
	byMechanism := !strings.HasPrefix(v.key, "ssl.") && v.key != "sasl.enabled.mechanisms"
	return slices.ContainsFunc(names, func(name string) bool {
		return v.scope == listenerScope(name) ||
			byMechanism && slices.ContainsFunc(mechanisms(), func(m string) bool { return v.scope == listenerScope(name+"."+m) })
	})
}

func (s *Server) checkScopes() (err error) {
	for _, v := range s.security.scoped {
		switch {
		case v.scope == etcdPrefix && !isHTTPS(cmp.Or(s.EtcdEndpoints...)):
			return fmt.Errorf("%q asks for TLS, so etcd.endpoints must start with https://", v.given)
		case s.namesListener(v):
			err = errors.Join(err, v.fault)
		case v.dynamic:
			return fmt.Errorf("the prefix of %q names no listener", v.given)
		}
	}
	return err
}

// isStoreKey reports whether a key with a prefix is of a listener's key or trust store.
func isStoreKey(key string) bool {
	_, scoped, ok := findScoped(key)
	return ok && strings.HasPrefix(key, listenerPrefix) &&
		(strings.HasPrefix(scoped.key, "ssl.keystore.") || strings.HasPrefix(scoped.key, "ssl.truststore.") || scoped.key == "ssl.key.password")
}

// scopedStores returns the listeners' stores among a broker's run-time settings.
func scopedStores(stored map[string]string) (values []scopedValue) {
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		if _, scoped, _ := findScoped(key); isStoreKey(key) {
			scoped.text, scoped.dynamic = stored[key], true
			values = append(values, scoped)
		}
	}
	return values
}
