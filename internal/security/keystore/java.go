package keystore

import (
	"crypto"
	"crypto/x509"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"unicode/utf16"
)

var errWrongPassword = errors.New("the store's password is wrong")

// A javaStore is what Java's KeyStore makes of a JKS or PKCS12 file.
type javaStore struct {
	// entries are by their aliases, in lower case.
	entries map[string]javaEntry
	// spare are the certificates of a PKCS12 file, among which a key finds its issuers.
	spare [][]byte
	// skipped is set if a part of the file stayed shut because there is no password.
	skipped bool
}

// A javaEntry is a private key, or a certificate that is marked as trusted.
type javaEntry struct {
	// certificates are in DER. The first is the one that Java trusts.
	certificates [][]byte
	// unlock is nil for a trusted certificate.
	unlock func(password string) (crypto.PrivateKey, error)
	// unprotected marks a key that is stored in the clear, which Java passes over.
	unprotected bool
}

func openJavaStore(data []byte, password string) (javaStore, error) {
	if isJKS(data) {
		return openJKS(data, password)
	}
	return openPKCS12(data, password)
}

func (s javaStore) byAlias() (entries []javaEntry) {
	for _, alias := range slices.Sorted(maps.Keys(s.entries)) {
		entries = append(entries, s.entries[alias])
	}
	return entries
}

// readJavaKey returns the first key by alias.
func readJavaKey(data []byte, password, keyPassword string) (held contents, err error) {
	store, err := openJavaStore(data, password)
	if err != nil {
		return held, err
	}
	entries := store.byAlias()
	first := slices.IndexFunc(entries, func(e javaEntry) bool { return e.unlock != nil })
	if first < 0 {
		return held, nil
	}
	entry := entries[first]
	if keyPassword != "" {
		held.key, err = entry.unlock(keyPassword)
	}
	// keytool gives a PKCS12 key the store's password, whatever it is told.
	if keyPassword == "" || err != nil && !isJKS(data) {
		held.key, err = entry.unlock(password)
	}
	if errors.Is(err, errWrongKeyPassword) && password+keyPassword == "" {
		return held, errors.New("it needs ssl.keystore.password")
	} else if err != nil {
		return held, err
	}
	held.certificates, err = x509.ParseCertificates(slices.Concat(slices.Concat(entry.certificates, store.spare)...))
	return held, err
}

// readJavaTrusted returns what Java trusts: the marked certificates, and each key's own.
// A key's issuers and any other certificates in the file are not among them.
func readJavaTrusted(data []byte, password string) ([]*x509.Certificate, error) {
	store, err := openJavaStore(data, password)
	if err != nil {
		return nil, err
	}
	var trusted []byte
	for _, entry := range store.byAlias() {
		if len(entry.certificates) > 0 && !entry.unprotected {
			trusted = append(trusted, entry.certificates[0]...)
		}
	}
	switch {
	case len(trusted) == 0 && store.skipped:
		return nil, errors.New("it needs ssl.truststore.password")
	case len(trusted) == 0 && len(store.spare) > 0:
		return nil, errors.New("no certificate in it is marked as trusted: add the authorities with keytool -importcert, or give them as PEM")
	}
	return x509.ParseCertificates(trusted)
}

// utf16BE spells a password as Java's stores hash it.
func utf16BE(text string) (wide []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	return wide
}
