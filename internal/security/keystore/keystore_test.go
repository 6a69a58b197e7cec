package keystore

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sazava/internal/security/certtest"
)

func file(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "store")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryFormLoads(t *testing.T) {
	id := certtest.NewAuthority().Issue("a")
	root := string(id.Truststore(certtest.PEM))
	for name, c := range map[string]Config{
		"lines joined by blanks": {
			KeystoreKey: strings.ReplaceAll(string(id.EncryptedKeyPEM()), "\n", " "), KeyPassword: certtest.Password,
			KeystoreCertificateChain: strings.ReplaceAll(string(id.ChainPEM()), "\n", ""), TruststoreCertificates: strings.ReplaceAll(root, "\n", `\n`),
		},
		"the root first, with CRLF": {
			KeystoreLocation:   file(t, []byte(strings.ReplaceAll("\ufeff"+root+string(id.Keystore(certtest.PEM)), "\n", "\r\n"))),
			TruststoreLocation: file(t, []byte(root)),
		},
		"the key in a file of its own": {
			KeystoreLocation: file(t, id.ChainPEM()), KeystoreKeyLocation: file(t, id.EncryptedKeyPEM()), KeyPassword: certtest.Password,
			TruststoreLocation: file(t, []byte(root)),
		},
		"JKS, trusted without a password": {
			KeystoreLocation: file(t, id.Keystore(certtest.JKS)), KeystorePassword: certtest.Password, TruststoreLocation: file(t, id.Truststore(certtest.JKS)),
		},
	} {
		stores, err := c.Load()
		if err != nil || !stores.TrustsOwn() || len(stores.Certificate.Certificate) != 2 || !stores.Certificate.Leaf.Equal(id.Chain[0]) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFaultsAreNamedWithoutSecrets(t *testing.T) {
	authority := certtest.NewAuthority()
	id, wrong := authority.Issue("a"), "hunter2"
	for _, fault := range []struct {
		want string
		Config
	}{
		{"password is wrong", Config{KeystoreLocation: file(t, id.Keystore(certtest.JKS)), KeystorePassword: wrong}},
		{"password is wrong", Config{KeystoreLocation: file(t, id.Keystore(certtest.PKCS12)), KeystorePassword: wrong}},
		{"password is wrong", Config{TruststoreLocation: file(t, id.Truststore(certtest.JKS)), TruststorePassword: wrong}},
		{"password is wrong", Config{TruststoreLocation: file(t, id.Truststore(certtest.PKCS12)), TruststorePassword: wrong}},
		{"ssl.key.password does not", Config{KeystoreLocation: file(t, id.Keystore(certtest.JKS)), KeystorePassword: certtest.Password, KeyPassword: wrong}},
		{"ssl.key.password does not", Config{KeystoreKey: string(id.EncryptedKeyPEM()), KeyPassword: wrong}},
		{"needs ssl.key.password", Config{KeystoreKey: string(id.EncryptedKeyPEM())}},
		{"no private key", Config{KeystoreLocation: file(t, id.ChainPEM())}},
		{"no private key", Config{KeystoreLocation: file(t, id.Truststore(certtest.JKS))}},
		{"no certificate belongs", Config{KeystoreKey: string(id.KeyPEM()), KeystoreCertificateChain: string(authority.Issue("b").ChainPEM())}},
		{"no certificate", Config{TruststoreLocation: file(t, id.KeyPEM())}},
		{"damaged", Config{KeystoreLocation: file(t, id.Keystore(certtest.JKS)[:100])}},
		{"neither PEM nor JKS", Config{KeystoreLocation: file(t, []byte(wrong))}},
		{"no such file", Config{TruststoreLocation: filepath.Join(t.TempDir(), "absent")}},
		{"not both", Config{KeystoreLocation: "a", KeystoreKey: "b"}},
	} {
		if _, err := fault.Load(); err == nil || !strings.Contains(err.Error(), fault.want) || strings.Contains(err.Error(), wrong) {
			t.Errorf("got %v, want %q", err, fault.want)
		}
	}
}

func TestServersAreCheckedAsInJava(t *testing.T) {
	authority := certtest.NewAuthority()
	stores, err := Config{TruststoreCertificates: string(authority.ChainPEM())}.Load()
	if err != nil {
		t.Fatal(err)
	}
	onlyCommonName, stranger := authority.IssueAs(&x509.Certificate{Subject: pkix.Name{CommonName: "a"}}), certtest.NewAuthority().Issue("a", "a")
	for i, c := range []struct {
		server          *certtest.Identity
		host            string
		checkHost, pass bool
	}{
		{authority.Issue("a", "b"), "b", true, true},
		{authority.Issue("a", "b"), "a", true, false},
		{authority.Issue("a", "b"), "c", false, true},
		{onlyCommonName, "a", true, true},
		{onlyCommonName, "b", true, false},
		{stranger, "a", true, false},
		{stranger, "a", false, false},
	} {
		if err := stores.verifyServer(c.server.Chain, c.host, c.checkHost); (err == nil) != c.pass {
			t.Errorf("case %d: got %v", i, err)
		}
	}
}
