// Package keystore reads the keys and certificates that Kafka's ssl.* settings
// name, and makes TLS clients of them.
//
// # Invariants
//
//   - A file's format is told from its contents, as Java tells JKS from PKCS12.
//   - A JKS or PKCS12 trust store gives the certificates that Java trusts in it, and no others.
//   - An error names the setting at fault, and never holds a password or a key.
//   - Stores are immutable and safe to share.
package keystore

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
)

// Config holds the values of the ssl.* settings of the same names.
type Config struct {
	KeystoreLocation, KeystorePassword, KeyPassword string
	KeystoreKey, KeystoreCertificateChain           string
	KeystoreKeyLocation                             string

	TruststoreLocation, TruststorePassword string
	TruststoreCertificates                 string
}

// FromProperties picks a Config out of a client's settings.
func FromProperties(p map[string]string) Config {
	return Config{
		KeystoreLocation: p["ssl.keystore.location"], KeystorePassword: p["ssl.keystore.password"], KeyPassword: p["ssl.key.password"],
		KeystoreKey: p["ssl.keystore.key"], KeystoreCertificateChain: p["ssl.keystore.certificate.chain"],
		TruststoreLocation: p["ssl.truststore.location"], TruststorePassword: p["ssl.truststore.password"],
		TruststoreCertificates: p["ssl.truststore.certificates"],
	}
}

// Stores are who one side of a connection is, and whom it trusts.
type Stores struct {
	// Certificate is nil without a key store.
	Certificate *tls.Certificate
	// Roots is nil without a trust store, which stands for the system's authorities.
	Roots *x509.CertPool
	// Trusted lists what Roots holds.
	Trusted []*x509.Certificate
}

// contents are what a file holds, in any format.
type contents struct {
	key crypto.PrivateKey
	// certificates are in any order, and may hold more than the key's chain.
	certificates []*x509.Certificate
}

// Load reads both stores.
func (c Config) Load() (*Stores, error) {
	certificate, keyErr := c.certificate()
	trusted, trustErr := c.trusted()
	if err := errors.Join(keyErr, trustErr); err != nil {
		return nil, err
	}
	stores := &Stores{Certificate: certificate, Trusted: trusted}
	if len(trusted) > 0 {
		stores.Roots = x509.NewCertPool()
	}
	for _, authority := range trusted {
		stores.Roots.AddCert(authority)
	}
	return stores, nil
}

func (c Config) certificate() (*tls.Certificate, error) {
	inline := c.KeystoreKey + c.KeystoreCertificateChain
	var held contents
	var err error
	source := fmt.Sprintf("ssl.keystore.location %q", c.KeystoreLocation)
	switch {
	case inline != "" && c.KeystoreLocation != "":
		return nil, errors.New("give ssl.keystore.location or ssl.keystore.key, not both")
	case inline != "":
		source = "ssl.keystore.key and ssl.keystore.certificate.chain"
		held, err = readPEM([]byte(inline), c.KeyPassword)
	case c.KeystoreLocation != "":
		held, err = c.readKeystore()
	default:
		return nil, nil
	}
	var certificate *tls.Certificate
	if err == nil {
		certificate, err = held.identity()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return certificate, nil
}

func (c Config) readKeystore() (contents, error) {
	data, err := os.ReadFile(c.KeystoreLocation)
	switch {
	case err != nil:
		return contents{}, err
	case c.KeystoreKeyLocation != "":
		key, err := os.ReadFile(c.KeystoreKeyLocation)
		if err != nil {
			return contents{}, fmt.Errorf("ssl.keystore.key.location: %w", err)
		}
		return readPEM(slices.Concat(data, []byte("\n"), key), c.KeyPassword)
	case !isJKS(data) && isPEM(data):
		return readPEM(data, c.KeyPassword)
	}
	return readJavaKey(data, c.KeystorePassword, c.KeyPassword)
}

func (c Config) trusted() (trusted []*x509.Certificate, err error) {
	source := fmt.Sprintf("ssl.truststore.location %q", c.TruststoreLocation)
	switch {
	case c.TruststoreCertificates != "" && c.TruststoreLocation != "":
		return nil, errors.New("give ssl.truststore.location or ssl.truststore.certificates, not both")
	case c.TruststoreCertificates != "":
		source = "ssl.truststore.certificates"
		trusted, err = readPEMCertificates([]byte(c.TruststoreCertificates))
	case c.TruststoreLocation != "":
		trusted, err = c.readTruststore()
	default:
		return nil, nil
	}
	if err == nil && len(trusted) == 0 {
		err = errors.New("there is no certificate")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return trusted, nil
}

func (c Config) readTruststore() ([]*x509.Certificate, error) {
	data, err := os.ReadFile(c.TruststoreLocation)
	switch {
	case err != nil:
		return nil, err
	case !isJKS(data) && isPEM(data):
		return readPEMCertificates(data)
	}
	return readJavaTrusted(data, c.TruststorePassword)
}

func (c contents) identity() (*tls.Certificate, error) {
	if c.key == nil {
		return nil, errors.New("there is no private key")
	}
	chain := c.chain()
	if len(chain) == 0 {
		return nil, errors.New("no certificate belongs to the private key")
	}
	identity := &tls.Certificate{PrivateKey: c.key, Leaf: chain[0]}
	for _, certificate := range chain {
		identity.Certificate = append(identity.Certificate, certificate.Raw)
	}
	return identity, nil
}

// chain returns the key's certificate followed by its issuers.
func (c contents) chain() (chain []*x509.Certificate) {
	others := slices.Clone(c.certificates)
	signer, ok := c.key.(crypto.Signer)
	if !ok {
		return nil
	}
	next := slices.IndexFunc(others, func(certificate *x509.Certificate) bool {
		public, ok := certificate.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
		return ok && public.Equal(signer.Public())
	})
	for next >= 0 {
		last := others[next]
		chain, others = append(chain, last), slices.Delete(others, next, next+1)
		if bytes.Equal(last.RawIssuer, last.RawSubject) {
			break
		}
		next = slices.IndexFunc(others, func(issuer *x509.Certificate) bool { return bytes.Equal(issuer.RawSubject, last.RawIssuer) })
	}
	return chain
}
