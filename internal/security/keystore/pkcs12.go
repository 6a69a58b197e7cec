package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"strings"
)

// The structures of RFC 7292 are spelt out here because Go's libraries do not
// show which certificates of a file are marked as trusted, and refuse a second key.
const (
	oidData          = "1.2.840.113549.1.7.1"
	oidEncryptedData = "1.2.840.113549.1.7.6"

	oidKeyBag         = "1.2.840.113549.1.12.10.1.1"
	oidShroudedKeyBag = "1.2.840.113549.1.12.10.1.2"
	oidCertBag        = "1.2.840.113549.1.12.10.1.3"

	oidFriendlyName    = "1.2.840.113549.1.9.20"
	oidLocalKeyID      = "1.2.840.113549.1.9.21"
	oidTrustedKeyUsage = "2.16.840.1.113894.746875.1.1"
)

// wrapped is a value after the name of its type.
type wrapped[T any] struct {
	Type  asn1.ObjectIdentifier
	Value T `asn1:"tag:0,explicit"`
}

type pfx struct {
	Version int
	Safes   wrapped[[]byte]
	MAC     macData `asn1:"optional"`
}

type encryptedSafe struct {
	Version int
	Content struct {
		Type      asn1.ObjectIdentifier
		Algorithm pkix.AlgorithmIdentifier
		Data      []byte `asn1:"tag:0,optional"`
	}
}

type safeBag struct {
	Type       asn1.ObjectIdentifier
	Value      asn1.RawValue `asn1:"tag:0,explicit"`
	Attributes []struct {
		Type   asn1.ObjectIdentifier
		Values asn1.RawValue `asn1:"set"`
	} `asn1:"set,optional"`
}

// decode passes over what follows the value, such as a cipher's padding.
func decode[T any](der []byte) (value T, err error) {
	if _, err := asn1.Unmarshal(der, &value); err != nil {
		return value, errDamaged
	}
	return value, nil
}

// openPKCS12 checks the MAC if there are both a MAC and a password. With no
// password it reads the parts that need none, as Java does.
func openPKCS12(data []byte, password string) (javaStore, error) {
	file, err := decode[pfx](data)
	if err != nil || file.Version != 3 {
		return javaStore{}, errors.New("it is neither PEM nor JKS, and cannot be read as PKCS12")
	}
	if password != "" && file.MAC.Digest.Value != nil {
		if err := file.MAC.check(file.Safes.Value, password); err != nil {
			return javaStore{}, err
		}
	}
	safes, err := decode[[]wrapped[asn1.RawValue]](file.Safes.Value)
	if err != nil {
		return javaStore{}, err
	}
	store := javaStore{entries: map[string]javaEntry{}}
	var bags []safeBag
	for _, safe := range safes {
		more, err := openSafe(safe, password)
		if errors.Is(err, errWrongPassword) && password == "" {
			store.skipped = true
		} else if err != nil {
			return javaStore{}, err
		}
		bags = append(bags, more...)
	}
	err = store.addBags(bags)
	return store, err
}

func openSafe(safe wrapped[asn1.RawValue], password string) ([]safeBag, error) {
	switch safe.Type.String() {
	case oidData:
		plain, err := decode[[]byte](safe.Value.Bytes)
		if err != nil {
			return nil, err
		}
		return decode[[]safeBag](plain)
	case oidEncryptedData:
		encrypted, err := decode[encryptedSafe](safe.Value.Bytes)
		if err != nil {
			return nil, err
		}
		return decrypt(encrypted.Content.Algorithm, encrypted.Content.Data, password, decode[[]safeBag], errWrongPassword)
	}
	return nil, fmt.Errorf("the PKCS12 store has content of the unknown type %s", safe.Type)
}

// addBags makes entries of the keys and the marked certificates. Of two with one alias, the later stays.
func (s *javaStore) addBags(bags []safeBag) error {
	var keys, unmarked []safeBag
	for i, bag := range bags {
		switch bag.Type.String() {
		case oidKeyBag, oidShroudedKeyBag:
			keys = append(keys, bag)
		case oidCertBag:
			der := bag.certificate()
			if der == nil {
				return errDamaged
			}
			s.spare = append(s.spare, der)
			if bag.attribute(oidTrustedKeyUsage) == nil {
				unmarked = append(unmarked, bag)
			} else {
				s.entries[cmp.Or(bag.alias(), fmt.Sprint("certificate ", i))] = javaEntry{certificates: [][]byte{der}}
			}
		}
	}
	for i, key := range keys {
		entry := javaEntry{unlock: key.unlock, unprotected: key.Type.String() == oidKeyBag}
		if own := key.ownCertificate(unmarked); own != nil {
			entry.certificates = [][]byte{own}
		}
		s.entries[cmp.Or(key.alias(), fmt.Sprint(i+1))] = entry
	}
	return nil
}

// ownCertificate goes by the key's id, and then by its alias, so that the key need not be decrypted.
func (b safeBag) ownCertificate(candidates []safeBag) (own []byte) {
	id, alias, best := b.attribute(oidLocalKeyID), b.alias(), 0
	for i, candidate := range candidates {
		score := 0
		// In a file with no ids, the first certificate is the key's.
		if bytes.Equal(id, candidate.attribute(oidLocalKeyID)) && (id != nil || i == 0) {
			score += 2
		}
		if alias != "" && alias == candidate.alias() {
			score++
		}
		if score > best {
			own, best = candidate.certificate(), score
		}
	}
	return own
}

func (b safeBag) attribute(oid string) []byte {
	for _, attribute := range b.Attributes {
		if attribute.Type.String() == oid {
			return attribute.Values.Bytes
		}
	}
	return nil
}

func (b safeBag) alias() string {
	name, _ := decode[string](b.attribute(oidFriendlyName)) // it need not have one
	return strings.ToLower(name)
}

// certificate returns nil if the bag is damaged.
func (b safeBag) certificate() []byte {
	bag, _ := decode[wrapped[[]byte]](b.Value.Bytes)
	return bag.Value
}

func (b safeBag) unlock(password string) (crypto.PrivateKey, error) {
	if b.Type.String() == oidKeyBag {
		return parsePKCS8(b.Value.Bytes)
	}
	key, err := decode[encryptedKey](b.Value.Bytes)
	if err != nil {
		return nil, err
	}
	return key.decrypt(password)
}

func parsePKCS8(der []byte) (crypto.PrivateKey, error) { return x509.ParsePKCS8PrivateKey(der) }
