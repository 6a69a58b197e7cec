package security

import (
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"sazava/internal/security/keystore"
	"sazava/internal/security/principal"
	"sazava/internal/settings"
)

// Anonymous is the principal of a connection that has proved nothing.
const Anonymous = "User:ANONYMOUS"

// lookEvery is how often, at most, handshakes look for changed stores.
const lookEvery = time.Second

// TLS is both sides of one listener's TLS. It is safe for concurrent use.
type TLS struct {
	settings settings.TLS
	serves   bool
	log      zerolog.Logger
	// limits holds only the versions and suites.
	limits *tls.Config

	// expiry is that of the certificate in stores, for those who may not wait for a reload.
	expiry atomic.Pointer[time.Time]

	mu sync.Mutex
	// source says where the stores are. It starts as the settings'.
	source   keystore.Config
	stores   *keystore.Stores
	stamp    string
	lookedAt time.Time
}

// NewTLS reads the stores. Only a side that serves needs a key.
func NewTLS(s settings.TLS, serves bool, log zerolog.Logger) (*TLS, error) {
	t := &TLS{settings: s, serves: serves, log: log, source: s.Stores, stamp: stamp(s.Stores)}
	var err error
	if t.limits, err = limits(s); err != nil {
		return nil, err
	}
	if t.stores, err = s.Stores.Load(); err != nil {
		return nil, err
	}
	switch {
	case serves && t.stores.Certificate == nil:
		return nil, errors.New("TLS needs ssl.keystore.location or ssl.keystore.key")
	case serves && s.ClientAuth != "none" && t.stores.Roots == nil:
		// The system's authorities would let in anyone who has a web site.
		return nil, errors.New("checking clients' certificates needs ssl.truststore.location or ssl.truststore.certificates")
	}
	t.noteExpiry()
	return t, nil
}

func limits(s settings.TLS) (*tls.Config, error) {
	allowed := map[uint16]bool{tls.VersionTLS12: len(s.CipherSuites) == 0, tls.VersionTLS13: len(s.CipherSuites) == 0}
	config := new(tls.Config)
	for _, suite := range tls.CipherSuites() {
		if slices.Contains(s.CipherSuites, suite.Name) {
			config.CipherSuites = append(config.CipherSuites, suite.ID)
			allowed[slices.Max(suite.SupportedVersions)] = true
		}
	}
	var versions []uint16
	for name, version := range map[string]uint16{"TLSv1.2": tls.VersionTLS12, "TLSv1.3": tls.VersionTLS13} {
		if allowed[version] && slices.Contains(s.Protocols, name) {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return nil, errors.New("ssl.enabled.protocols and ssl.cipher.suites leave no secure suite of TLSv1.2 or TLSv1.3")
	}
	config.MinVersion, config.MaxVersion = slices.Min(versions), slices.Max(versions)
	return config, nil
}

// stamp changes when any of the files does.
func stamp(c keystore.Config) (text string) {
	for _, path := range []string{c.KeystoreLocation, c.KeystoreKeyLocation, c.TruststoreLocation} {
		if info, err := os.Stat(path); err == nil {
			text += fmt.Sprintln(path, info.ModTime().UnixNano(), info.Size())
		}
	}
	return text
}

// Stores returns the newest stores that could be read.
func (t *TLS) Stores() *keystore.Stores {
	t.mu.Lock()
	defer t.mu.Unlock()
	if time.Since(t.lookedAt) >= lookEvery {
		t.lookedAt = time.Now()
		t.reload()
	}
	return t.stores
}

// UseStores reads the stores from another place from now on, if that is another.
func (t *TLS) UseStores(s settings.TLS) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if reflect.DeepEqual(s.Stores, t.source) {
		return
	}
	fresh, err := NewTLS(s, t.serves, t.log)
	if err != nil {
		t.log.Error().Err(err).Msg("keeping the old certificates: the new ones cannot be used")
		return
	}
	t.source, t.stores, t.stamp = s.Stores, fresh.stores, fresh.stamp
	t.log.Info().Msg("read new certificates")
	t.noteExpiry()
}

func (t *TLS) reload() {
	now := stamp(t.source)
	if now == t.stamp {
		return
	}
	t.stamp = now
	stores, err := t.source.Load()
	if err != nil {
		t.log.Warn().Err(err).Msg("keeping the old certificates: the new ones cannot be read")
		return
	}
	t.stores = stores
	t.log.Info().Msg("read new certificates")
	t.noteExpiry()
}

func (t *TLS) noteExpiry() {
	var end time.Time
	if own := t.stores.Certificate; own != nil {
		end = own.Leaf.NotAfter
	}
	t.expiry.Store(&end)
	if !end.IsZero() && time.Now().After(end) {
		t.log.Warn().Time("expired", end).Msg("the certificate has expired")
	}
}

// Expiry returns when the certificate that was last read ends, or zero if there is none. It never waits.
func (t *TLS) Expiry() time.Time { return *t.expiry.Load() }

// Server returns the configuration for the next connection that is accepted.
func (t *TLS) Server() *tls.Config {
	stores := t.Stores()
	return t.limit(&tls.Config{
		Certificates: []tls.Certificate{*stores.Certificate},
		ClientCAs:    stores.Roots,
		ClientAuth: map[string]tls.ClientAuthType{
			"requested": tls.VerifyClientCertIfGiven, "required": tls.RequireAndVerifyClientCert,
		}[t.settings.ClientAuth],
		// A resumed session would outlast a change of the stores.
		SessionTicketsDisabled: true,
	})
}

// Client returns the configuration for the next connection to host.
func (t *TLS) Client(host string) *tls.Config {
	return t.limit(t.Stores().Client(host, t.settings.CheckHost))
}

// Own returns the configuration for a connection to this very listener, which
// is known by its certificate whatever its address. It shows no certificate itself.
func (t *TLS) Own() *tls.Config {
	return t.limit(&tls.Config{
		InsecureSkipVerify: true, // the comparison takes its place
		VerifyConnection: func(state tls.ConnectionState) error {
			if !bytes.Equal(state.PeerCertificates[0].Raw, t.Stores().Certificate.Leaf.Raw) {
				return errors.New("the certificate is not this node's")
			}
			return nil
		},
	})
}

func (t *TLS) limit(config *tls.Config) *tls.Config {
	config.MinVersion, config.MaxVersion, config.CipherSuites = t.limits.MinVersion, t.limits.MaxVersion, t.limits.CipherSuites
	// Small first records help a browser paint sooner. A batch is useful only whole.
	config.DynamicRecordSizingDisabled = true
	return config
}

// Principal returns who the client of a finished handshake is.
func (t *TLS) Principal(state tls.ConnectionState) (string, error) {
	if len(state.PeerCertificates) == 0 {
		return Anonymous, nil
	}
	name, err := principal.Subject(state.PeerCertificates[0])
	if err == nil {
		name, err = t.settings.MappingRules.Apply(name)
	}
	return "User:" + name, err
}
