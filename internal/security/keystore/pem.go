package keystore

import (
	"bytes"
	"crypto"
	"crypto/des"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"

	"github.com/youmark/pkcs8"
)

// Settings lose their line ends on the way, or keep them as \n, which encoding/pem refuses.
var (
	pemBlock  = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END `)
	pemFiller = regexp.MustCompile(`\s|\\[nr]?`)

	errWrongKeyPassword = errors.New("ssl.key.password does not decrypt the private key")
)

func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

// eachBlock decodes the blocks whose kind ends with suffix.
func eachBlock(data []byte, suffix string, take func(kind string, der []byte) error) error {
	for _, block := range pemBlock.FindAllSubmatch(data, -1) {
		if !bytes.HasSuffix(block[1], []byte(suffix)) {
			continue
		}
		if bytes.Contains(block[2], []byte("DEK-Info:")) {
			return errors.New("the key is encrypted in OpenSSL's old way: convert it with openssl pkcs8 -topk8")
		}
		der, err := base64.StdEncoding.AppendDecode(nil, pemFiller.ReplaceAll(block[2], nil))
		if err == nil {
			err = take(string(block[1]), der)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", block[1], err)
		}
	}
	return nil
}

func readPEMCertificates(data []byte) (certificates []*x509.Certificate, err error) {
	err = eachBlock(data, "CERTIFICATE", func(_ string, der []byte) error {
		certificate, err := x509.ParseCertificate(der)
		certificates = append(certificates, certificate)
		return err
	})
	return certificates, err
}

func readPEM(data []byte, keyPassword string) (held contents, err error) {
	if held.certificates, err = readPEMCertificates(data); err != nil {
		return held, err
	}
	err = eachBlock(data, "PRIVATE KEY", func(kind string, der []byte) (err error) {
		held.key, err = parseKey(kind, der, keyPassword)
		return err
	})
	return held, err
}

func parseKey(kind string, der []byte, password string) (crypto.PrivateKey, error) {
	switch kind {
	case "RSA PRIVATE KEY":
		return x509.ParsePKCS1PrivateKey(der)
	case "EC PRIVATE KEY":
		return x509.ParseECPrivateKey(der)
	case "ENCRYPTED PRIVATE KEY":
		return decryptKey(der, password)
	}
	return x509.ParsePKCS8PrivateKey(der)
}

func decryptKey(der []byte, password string) (crypto.PrivateKey, error) {
	if password == "" {
		return nil, errors.New("it needs ssl.key.password")
	}
	encrypted, err := decode[encryptedKey](der)
	// The library panics on a key that is not made of whole blocks.
	if err != nil || len(encrypted.Data)%des.BlockSize != 0 {
		return nil, errDamaged
	}
	if encrypted.Algorithm.Algorithm.String() != oidPBES2 { // the library knows no other scheme
		return encrypted.decrypt(password)
	}
	key, err := pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errWrongKeyPassword, err)
	}
	return key, nil
}
