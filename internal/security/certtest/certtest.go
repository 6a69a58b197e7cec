// Package certtest makes certificates and stores for tests and benchmarks.
//
// # Invariants
//
//   - Keys are drawn afresh, and certificates last a day.
//   - It panics where only a fault of its own could be the cause.
package certtest

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// Password protects every store and encrypted key.
const Password = "store-secret"

// A Format is a value of ssl.keystore.type.
type Format string

// The formats that Kafka reads.
const (
	PEM    Format = "PEM"
	PKCS12 Format = "PKCS12"
	JKS    Format = "JKS"
)

// An Identity is a key and its certificate.
type Identity struct {
	Key *ecdsa.PrivateKey
	// Chain runs from the identity's own certificate to the root.
	Chain []*x509.Certificate
}

// NewAuthority returns a root that can issue certificates.
func NewAuthority() *Identity {
	return new(Identity).IssueAs(&x509.Certificate{
		Subject: pkix.Name{CommonName: "authority " + rand.Text()},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Issue returns an identity with the subject CN=name, for servers and clients
// alike. It is valid for localhost, 127.0.0.1 and hosts.
func (i *Identity) Issue(name string, hosts ...string) *Identity {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}}
	for _, host := range append([]string{"localhost", "127.0.0.1"}, hosts...) {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return i.IssueAs(template)
}

// IssueAs returns an identity with the names in template. The zero Identity has it sign itself.
func (i *Identity) IssueAs(template *x509.Certificate) *Identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	issuer, issuerKey := template, key
	if i.Key != nil {
		issuer, issuerKey = i.Chain[0], i.Key
	}
	certificate := must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey))))
	return &Identity{key, slices.Concat([]*x509.Certificate{certificate}, i.Chain)}
}

func (i *Identity) root() *x509.Certificate { return i.Chain[len(i.Chain)-1] }

// ClientTLS trusts the identity's root. It presents the identity, unless that is the root itself.
func (i *Identity) ClientTLS() *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AddCert(i.root())
	if len(i.Chain) > 1 {
		config.Certificates = []tls.Certificate{must(tls.X509KeyPair(i.ChainPEM(), i.KeyPEM()))}
	}
	return config
}

// KeyPEM returns the key as PKCS #8.
func (i *Identity) KeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(i.Key))})
}

// EncryptedKeyPEM returns the key under Password.
func (i *Identity) EncryptedKeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(i.Key, []byte(Password), nil))})
}

// ChainPEM returns Chain.
func (i *Identity) ChainPEM() []byte { return certificatesPEM(i.Chain...) }

func certificatesPEM(certificates ...*x509.Certificate) (text []byte) {
	for _, certificate := range certificates {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	return text
}

// Keystore returns a file that holds the key and its chain.
func (i *Identity) Keystore(format Format) []byte {
	switch format {
	case PEM:
		return append(i.KeyPEM(), i.ChainPEM()...)
	case PKCS12:
		return must(pkcs12.Modern2023.Encode(i.Key, i.Chain[0], i.Chain[1:], Password))
	}
	entry := jks.PrivateKeyEntry{CreationTime: time.Now(), PrivateKey: must(x509.MarshalPKCS8PrivateKey(i.Key))}
	for _, certificate := range i.Chain {
		entry.CertificateChain = append(entry.CertificateChain, jks.Certificate{Type: "X.509", Content: certificate.Raw})
	}
	return encodeJKS(func(store jks.KeyStore) error { return store.SetPrivateKeyEntry("key", entry, []byte(Password)) })
}

// Truststore returns a file that holds the identity's root.
func (i *Identity) Truststore(format Format) []byte {
	switch format {
	case PEM:
		return certificatesPEM(i.root())
	case PKCS12:
		return must(pkcs12.Modern2023.EncodeTrustStore([]*x509.Certificate{i.root()}, Password))
	}
	entry := jks.TrustedCertificateEntry{CreationTime: time.Now(), Certificate: jks.Certificate{Type: "X.509", Content: i.root().Raw}}
	return encodeJKS(func(store jks.KeyStore) error { return store.SetTrustedCertificateEntry("root", entry) })
}

func encodeJKS(fill func(jks.KeyStore) error) []byte {
	store, file := jks.New(), new(bytes.Buffer)
	return must(file, errors.Join(fill(store), store.Store(file, []byte(Password)))).Bytes()
}

// Settings writes both stores into dir, and returns the ssl.* settings that name
// them. They suit a broker or a client, Kafka's or Sazava's.
func (i *Identity) Settings(dir string, format Format) (map[string]string, error) {
	settings := map[string]string{}
	for store, data := range map[string][]byte{"keystore": i.Keystore(format), "truststore": i.Truststore(format)} {
		path := filepath.Join(dir, i.Chain[0].Subject.CommonName+"."+store+"."+string(format))
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return nil, err
		}
		settings["ssl."+store+".location"], settings["ssl."+store+".type"] = path, string(format)
		if format != PEM {
			settings["ssl."+store+".password"] = Password
		}
	}
	return settings, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
