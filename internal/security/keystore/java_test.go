package keystore

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"software.sslmate.com/src/go-pkcs12"

	"sazava/internal/security/certtest"
)

const czechPassword = "žluťoučký🔑"

// Java wrote testdata/trusted.txt: see make.sh there.
func TestAStoreTrustsWhatJavaTrustsInIt(t *testing.T) {
	answers, err := os.ReadFile("testdata/trusted.txt")
	if err != nil || len(answers) == 0 {
		t.Fatalf("there are no answers: %v", err)
	}
	for line := range strings.Lines(string(answers)) {
		words := strings.Fields(line)
		stores, err := Config{TruststoreLocation: "testdata/" + words[0], TruststorePassword: strings.Trim(words[1], "-")}.Load()
		var got []string
		if err == nil {
			for _, certificate := range stores.Trusted {
				got = append(got, certificate.Subject.String())
			}
		}
		slices.Sort(got)
		if !slices.Equal(got, words[2:]) {
			t.Errorf("%v: got %v, %v", words, got, err)
		}
	}
}

func TestTheStoresOfOpenSSLAndKeytoolOpen(t *testing.T) {
	for name, passwords := range map[string][2]string{
		"openssl.p12": {"secret", "one that keytool ignored"}, "legacy.p12": {"secret"}, "aes128-sha512.p12": {"secret"}, "no-mac.p12": {"secret"},
		"open-certificates.p12": {"", "secret"}, "open-key.p12": {"secret"}, "empty-password.p12": {}, "two-keys.p12": {"secret"}, "two-keys.jks": {"secret"},
		"czech.p12": {czechPassword}, "czech-legacy.p12": {czechPassword}, "czech.jks": {czechPassword, "klíč-č1"},
	} {
		c := Config{KeystoreLocation: "testdata/" + name, KeystorePassword: passwords[0], KeyPassword: passwords[1]}
		if stores, err := c.Load(); err != nil {
			t.Errorf("%s: %v", name, err)
		} else if own := stores.Certificate; own.Leaf.Subject.CommonName != "a" || len(own.Certificate) != 2 {
			t.Errorf("%s: got %s in a chain of %d", name, own.Leaf.Subject, len(own.Certificate))
		}
		c.KeystorePassword += "x"
		if _, err := c.Load(); err == nil || !strings.Contains(err.Error(), "password is wrong") {
			t.Errorf("%s with a wrong password: got %v", name, err)
		}
	}
}

func TestEveryKindOfMACIsChecked(t *testing.T) {
	id := certtest.NewAuthority().Issue("a")
	for i, encoder := range []*pkcs12.Encoder{pkcs12.LegacyRC2, pkcs12.LegacyDES, pkcs12.Modern2023, pkcs12.Modern2026} {
		data, err := encoder.EncodeTrustStore(id.Chain, "secret")
		if err != nil {
			t.Fatal(err)
		}
		if trusted, err := readJavaTrusted(data, "secret"); err != nil || len(trusted) != 2 {
			t.Errorf("encoder %d: got %d, %v", i, len(trusted), err)
		}
		data[len(data)/2]++
		if _, err := readJavaTrusted(data, "secret"); !errors.Is(err, errWrongPassword) {
			t.Errorf("encoder %d, after a change: got %v", i, err)
		}
	}
}

func TestAStoreThatGivesNothingSaysWhy(t *testing.T) {
	for want, c := range map[string]Config{
		"keytool -importcert":           {TruststoreLocation: "testdata/unmarked.p12", TruststorePassword: "secret"},
		"needs ssl.truststore.password": {TruststoreLocation: "testdata/two-keys.p12"},
		"needs ssl.keystore.password":   {KeystoreLocation: "testdata/openssl.p12"},
	} {
		if _, err := c.Load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestACutStoreIsAnError(t *testing.T) {
	for _, name := range []string{"two-keys.jks", "no-mac.p12"} {
		data, err := os.ReadFile("testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		for size := range data {
			if _, err := readJavaKey(data[:size], "secret", ""); err == nil {
				t.Fatalf("%s opened with %d of its %d bytes", name, size, len(data))
			}
		}
	}
}
