package keystore

import (
	"bytes"
	"crypto"
	"crypto/sha1"
	"crypto/subtle"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"slices"
	"strings"

	"golang.org/x/crypto/cryptobyte"
)

var errDamagedJKS = errors.New("the JKS store is damaged")

func isJKS(data []byte) bool { return bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}) }

// A jksReader is written out because Go's library for JKS cannot take a password beyond Latin-1.
type jksReader struct {
	cryptobyte.String
	version uint32
}

// openJKS skips the check of integrity when there is no password, as Java does.
func openJKS(data []byte, password string) (javaStore, error) {
	store, r := javaStore{entries: map[string]javaEntry{}}, jksReader{String: data}
	var count uint32
	ok := r.Skip(4) && r.ReadUint32(&r.version) && r.ReadUint32(&count)
	for ; ok && count > 0; count-- {
		ok = r.readEntry(store.entries)
	}
	signed := data[:len(data)-len(r.String)]
	var digest []byte
	if !ok || !r.ReadBytes(&digest, sha1.Size) {
		return store, errDamagedJKS
	}
	if want := sha1.Sum(slices.Concat(utf16BE(password), []byte("Mighty Aphrodite"), signed)); password != "" && !bytes.Equal(digest, want[:]) {
		return store, errWrongPassword
	}
	return store, nil
}

func (r *jksReader) readEntry(entries map[string]javaEntry) bool {
	const keyTag, trustedTag, dateBytes = 1, 2, 8
	var entry javaEntry
	var tag uint32
	var alias, text cryptobyte.String
	ok := r.ReadUint32(&tag) && r.ReadUint16LengthPrefixed(&alias) && r.Skip(dateBytes) && (tag == keyTag || tag == trustedTag)
	certificates := uint32(1)
	if ok && tag == keyTag {
		var protected []byte
		ok = r.readBlob(&protected) && r.ReadUint32(&certificates)
		entry.unlock = func(password string) (crypto.PrivateKey, error) { return unlockJKSKey(protected, password) }
	}
	for ; ok && certificates > 0; certificates-- {
		var der []byte
		// From the second version on, the name of its type comes before each certificate.
		ok = (r.version == 1 || r.ReadUint16LengthPrefixed(&text)) && r.readBlob(&der)
		entry.certificates = append(entry.certificates, der)
	}
	entries[strings.ToLower(string(alias))] = entry
	return ok
}

func (r *jksReader) readBlob(blob *[]byte) bool {
	var size uint32
	return r.ReadUint32(&size) && r.ReadBytes(blob, int(size))
}

// unlockJKSKey reads a salt, the key under a stream of chained digests, and a digest that checks the result.
func unlockJKSKey(protected []byte, password string) (crypto.PrivateKey, error) {
	var key encryptedKey
	if _, err := asn1.Unmarshal(protected, &key); err != nil || len(key.Data) <= 2*sha1.Size {
		return nil, errDamagedJKS
	}
	end := len(key.Data) - sha1.Size
	wide, stream, plain := utf16BE(password), [sha1.Size]byte(key.Data), slices.Clone(key.Data[sha1.Size:end])
	for block := range slices.Chunk(plain, sha1.Size) {
		stream = sha1.Sum(slices.Concat(wide, stream[:]))
		subtle.XORBytes(block, block, stream[:])
	}
	if sha1.Sum(slices.Concat(wide, plain)) != [sha1.Size]byte(key.Data[end:]) {
		return nil, errWrongKeyPassword
	}
	return x509.ParsePKCS8PrivateKey(plain)
}
