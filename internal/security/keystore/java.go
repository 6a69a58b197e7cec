package keystore

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"
)

func isJKS(data []byte) bool { return bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}) }

// openJKS skips the check of integrity when there is no password, as Java does.
func openJKS(data []byte, password string) (jks.KeyStore, error) {
	store := jks.New(jks.WithOrderedAliases())
	err := store.Load(bytes.NewReader(data), []byte(password))
	switch {
	case err == nil:
	case !strings.Contains(err.Error(), "invalid digest"):
		return store, fmt.Errorf("the JKS store is damaged: %w", err)
	case password != "":
		return store, errWrongPassword
	}
	return store, nil
}

var errWrongPassword = errors.New("the store's password is wrong")

func readJKSKey(data []byte, password, keyPassword string) (held contents, err error) {
	store, err := openJKS(data, password)
	if err != nil {
		return held, err
	}
	aliases := store.Aliases()
	first := slices.IndexFunc(aliases, store.IsPrivateKeyEntry)
	if first < 0 {
		return held, nil
	}
	entry, err := store.GetPrivateKeyEntry(aliases[first], []byte(cmp.Or(keyPassword, password)))
	if err != nil {
		return held, errWrongKeyPassword
	}
	if held.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey); err != nil {
		return held, err
	}
	held.certificates, err = parseJKSCertificates(entry.CertificateChain)
	return held, err
}

// readJKSTrusted follows Java, which also trusts the certificate of each key.
func readJKSTrusted(data []byte, password string) ([]*x509.Certificate, error) {
	store, err := openJKS(data, password)
	if err != nil {
		return nil, err
	}
	var trusted []jks.Certificate
	for _, alias := range store.Aliases() {
		if entry, err := store.GetTrustedCertificateEntry(alias); err == nil {
			trusted = append(trusted, entry.Certificate)
		} else if chain, _ := store.GetPrivateKeyEntryCertificateChain(alias); len(chain) > 0 {
			trusted = append(trusted, chain[0])
		}
	}
	return parseJKSCertificates(trusted)
}

func parseJKSCertificates(stored []jks.Certificate) ([]*x509.Certificate, error) {
	var der []byte
	for _, certificate := range stored {
		der = append(der, certificate.Content...)
	}
	return x509.ParseCertificates(der)
}

func readPKCS12Key(data []byte, password string) (contents, error) {
	key, first, others, err := pkcs12.DecodeChain(data, password)
	return contents{key, append(others, first)}, explainPKCS12(err)
}

// readPKCS12Trusted also takes a key store, of whose chain Java trusts only the first.
func readPKCS12Trusted(data []byte, password string) ([]*x509.Certificate, error) {
	trusted, err := pkcs12.DecodeTrustStore(data, password)
	if err == nil {
		return trusted, nil
	}
	held, keyErr := readPKCS12Key(data, password)
	if keyErr != nil {
		return nil, explainPKCS12(err)
	}
	chain, others := held.split()
	return append(others, chain[:min(1, len(chain))]...), nil
}

func explainPKCS12(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return errWrongPassword
	}
	return fmt.Errorf("it is neither PEM nor JKS, and cannot be read as PKCS12: %w", err)
}
