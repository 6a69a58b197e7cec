package keystore

import (
	"bytes"
	"crypto"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"slices"
	"unicode/utf16"
)

var errDamagedKey = errors.New("the encrypted key is damaged")

// An encryptedKey is PKCS #8's EncryptedPrivateKeyInfo.
type encryptedKey struct {
	Algorithm pkix.AlgorithmIdentifier
	Data      []byte
}

func parseEncryptedKey(der []byte) (key encryptedKey, err error) {
	if _, err := asn1.Unmarshal(der, &key); err != nil || len(key.Data)%des.BlockSize != 0 {
		return key, errDamagedKey
	}
	return key, nil
}

// isTripleDES reports PBE-SHA1-3DES. Kafka's users have such keys because older
// Java reads no better kind, and Go's libraries read them only inside a PKCS12 store.
func (k encryptedKey) isTripleDES() bool {
	return k.Algorithm.Algorithm.String() == "1.2.840.113549.1.12.1.3"
}

func (k encryptedKey) decryptTripleDES(password string) (crypto.PrivateKey, error) {
	var params struct {
		Salt       []byte
		Iterations int
	}
	if _, err := asn1.Unmarshal(k.Algorithm.Parameters.FullBytes, &params); err != nil || len(params.Salt) == 0 {
		return nil, errDamagedKey
	}
	const forKey, forIV = 1, 2
	block, err := des.NewTripleDESCipher(derive(forKey, password, params.Salt, params.Iterations)[:24])
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(k.Data))
	cipher.NewCBCDecrypter(block, derive(forIV, password, params.Salt, params.Iterations)[:des.BlockSize]).CryptBlocks(plain, k.Data)
	key, err := x509.ParsePKCS8PrivateKey(plain) // which passes over the padding
	if err != nil {
		return nil, errWrongKeyPassword
	}
	return key, nil
}

// derive returns two blocks of the function in RFC 7292, appendix B.2.
func derive(purpose byte, password string, salt []byte, iterations int) (derived []byte) {
	const width = sha1.BlockSize
	fill := func(b []byte) []byte { return bytes.Repeat(b, width)[:(len(b)+width-1)/width*width] }
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	input := slices.Concat(fill(salt), fill(wide))
	for range 2 {
		sum := sha1.Sum(slices.Concat(fill([]byte{purpose}), input))
		for range iterations - 1 {
			sum = sha1.Sum(sum[:])
		}
		derived = append(derived, sum[:]...)
		for block := range slices.Chunk(input, width) {
			carry := 1
			for i, addend := range slices.Backward(fill(sum[:])) {
				carry += int(block[i]) + int(addend)
				block[i], carry = byte(carry), carry>>8
			}
		}
	}
	return derived
}
