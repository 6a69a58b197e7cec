package keystore

import (
	"bytes"
	"crypto"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"hash"
	"slices"

	"github.com/zmap/rc2"
)

const (
	oidPBKDF2 = "1.2.840.113549.1.5.12"
	oidPBES2  = "1.2.840.113549.1.5.13"
	oidPBMAC1 = "1.2.840.113549.1.5.14"

	// iterationsMax is Java's bound, and keeps a damaged file from holding up the start.
	iterationsMax = 5_000_000
	keyBytesMax   = 128
)

// The purposes for which RFC 7292 derives bytes from a password.
const (
	forKey = iota + 1
	forIV
	forMAC
)

var errDamaged = errors.New("the file is damaged")

func unsupported(algorithm pkix.AlgorithmIdentifier) error {
	return fmt.Errorf("it is protected by the algorithm %s, which Sazava lacks: export it again with AES", algorithm.Algorithm)
}

// hashOf takes the name of a digest, or of its HMAC.
func hashOf(algorithm pkix.AlgorithmIdentifier) (func() hash.Hash, error) {
	switch algorithm.Algorithm.String() {
	case "", "1.3.14.3.2.26", "1.2.840.113549.2.7":
		return sha1.New, nil
	case "2.16.840.1.101.3.4.2.4", "1.2.840.113549.2.8":
		return sha256.New224, nil
	case "2.16.840.1.101.3.4.2.1", "1.2.840.113549.2.9":
		return sha256.New, nil
	case "2.16.840.1.101.3.4.2.2", "1.2.840.113549.2.10":
		return sha512.New384, nil
	case "2.16.840.1.101.3.4.2.3", "1.2.840.113549.2.11":
		return sha512.New, nil
	}
	return nil, unsupported(algorithm)
}

type blockCipher struct {
	keyBytes int
	open     func(key []byte) (cipher.Block, error)
}

func cipherOf(algorithm pkix.AlgorithmIdentifier) (blockCipher, error) {
	switch algorithm.Algorithm.String() {
	case "2.16.840.1.101.3.4.1.2":
		return blockCipher{16, aes.NewCipher}, nil
	case "2.16.840.1.101.3.4.1.22":
		return blockCipher{24, aes.NewCipher}, nil
	case "2.16.840.1.101.3.4.1.42":
		return blockCipher{32, aes.NewCipher}, nil
	case "1.2.840.113549.3.7", "1.2.840.113549.1.12.1.3":
		return blockCipher{24, des.NewTripleDESCipher}, nil
	case "1.2.840.113549.1.12.1.5":
		return blockCipher{16, rc2.NewCipher}, nil
	case "1.2.840.113549.1.12.1.6":
		return blockCipher{5, rc2.NewCipher}, nil
	}
	return blockCipher{}, unsupported(algorithm)
}

// An encryptedKey is PKCS #8's EncryptedPrivateKeyInfo.
type encryptedKey struct {
	Algorithm pkix.AlgorithmIdentifier
	Data      []byte
}

func (k encryptedKey) decrypt(password string) (crypto.PrivateKey, error) {
	return decrypt(k.Algorithm, k.Data, password, parsePKCS8, errWrongKeyPassword)
}

// decrypt returns wrong if the result does not parse, which is all that shows a wrong password.
func decrypt[T any](algorithm pkix.AlgorithmIdentifier, data []byte, password string, parse func([]byte) (T, error), wrong error) (none T, err error) {
	spellings := [][]byte{utf16BE(password + "\x00")}
	if password == "" {
		spellings = append(spellings, nil) // some programs leave the terminator out of an empty password
	}
	for _, wide := range spellings {
		var block cipher.Block
		var iv []byte
		if algorithm.Algorithm.String() == oidPBES2 {
			block, iv, err = openPBES2(algorithm, password)
		} else {
			block, iv, err = openLegacy(algorithm, wide)
		}
		if err != nil {
			return none, err
		}
		if len(iv) != block.BlockSize() || len(data)%block.BlockSize() != 0 {
			return none, errDamaged
		}
		plain := make([]byte, len(data))
		cipher.NewCBCDecrypter(block, iv).CryptBlocks(plain, data)
		if parsed, err := parse(plain); err == nil {
			return parsed, nil
		}
	}
	return none, wrong
}

// A scheme is the parameters of PBES2 or PBMAC1: how to derive a key, and what to use it for.
type scheme struct{ Derivation, Use pkix.AlgorithmIdentifier }

// key has the length that the scheme names, if size is 0.
func (s scheme) key(password string, size int) ([]byte, error) {
	if s.Derivation.Algorithm.String() != oidPBKDF2 {
		return nil, unsupported(s.Derivation)
	}
	p, err := decode[struct {
		Salt       []byte
		Iterations int
		KeyBytes   int                      `asn1:"optional"`
		Hash       pkix.AlgorithmIdentifier `asn1:"optional"`
	}](s.Derivation.Parameters.FullBytes)
	if size == 0 {
		size = p.KeyBytes
	}
	if err != nil || p.Iterations > iterationsMax || size > keyBytesMax {
		return nil, errDamaged
	}
	newHash, err := hashOf(p.Hash)
	if err != nil {
		return nil, err
	}
	return pbkdf2.Key(newHash, password, p.Salt, p.Iterations, size)
}

func openPBES2(algorithm pkix.AlgorithmIdentifier, password string) (block cipher.Block, iv []byte, err error) {
	s, err := decode[scheme](algorithm.Parameters.FullBytes)
	if err != nil {
		return nil, nil, err
	}
	c, err := cipherOf(s.Use)
	if err != nil {
		return nil, nil, err
	}
	key, err := s.key(password, c.keyBytes)
	if err != nil {
		return nil, nil, err
	}
	block, err = c.open(key)
	return block, s.Use.Parameters.Bytes, err
}

// openLegacy serves the schemes of RFC 7292 itself, which Java wrote until 2021.
func openLegacy(algorithm pkix.AlgorithmIdentifier, wide []byte) (block cipher.Block, iv []byte, err error) {
	c, err := cipherOf(algorithm)
	if err != nil {
		return nil, nil, err
	}
	p, err := decode[struct {
		Salt       []byte
		Iterations int
	}](algorithm.Parameters.FullBytes)
	if err != nil || p.Iterations > iterationsMax {
		return nil, nil, errDamaged
	}
	block, err = c.open(derive(sha1.New(), forKey, wide, p.Salt, p.Iterations, c.keyBytes))
	return block, derive(sha1.New(), forIV, wide, p.Salt, p.Iterations, des.BlockSize), err
}

type macData struct {
	Digest struct {
		Algorithm pkix.AlgorithmIdentifier
		Value     []byte
	}
	Salt       []byte
	Iterations int `asn1:"optional,default:1"`
}

func (m macData) check(content []byte, password string) error {
	newHash, key, err := m.key(password)
	if err != nil {
		return err
	}
	mac := hmac.New(newHash, key)
	mac.Write(content)
	if !hmac.Equal(mac.Sum(nil), m.Digest.Value) {
		return errWrongPassword
	}
	return nil
}

func (m macData) key(password string) (newHash func() hash.Hash, key []byte, err error) {
	if algorithm := m.Digest.Algorithm; algorithm.Algorithm.String() == oidPBMAC1 {
		s, err := decode[scheme](algorithm.Parameters.FullBytes)
		if err == nil {
			newHash, err = hashOf(s.Use)
		}
		if err == nil {
			key, err = s.key(password, 0)
		}
		return newHash, key, err
	}
	if newHash, err = hashOf(m.Digest.Algorithm); err != nil {
		return nil, nil, err
	} else if m.Iterations > iterationsMax {
		return nil, nil, errDamaged
	}
	digest := newHash()
	return newHash, derive(digest, forMAC, utf16BE(password+"\x00"), m.Salt, m.Iterations, digest.Size()), nil
}

// derive is the function in RFC 7292, appendix B.2.
func derive(digest hash.Hash, purpose byte, wide, salt []byte, iterations, size int) (derived []byte) {
	width := digest.BlockSize()
	fill := func(b []byte) []byte { return bytes.Repeat(b, width)[:(len(b)+width-1)/width*width] }
	input := slices.Concat(fill(salt), fill(wide))
	for len(derived) < size {
		sum := slices.Concat(fill([]byte{purpose}), input)
		for range max(iterations, 1) {
			digest.Reset()
			digest.Write(sum)
			sum = digest.Sum(sum[:0])
		}
		derived = append(derived, sum...)
		for block := range slices.Chunk(input, width) {
			carry := 1
			for i, addend := range slices.Backward(fill(sum)) {
				carry += int(block[i]) + int(addend)
				block[i], carry = byte(carry), carry>>8
			}
		}
	}
	return derived[:size]
}
