package sasl

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/json"
	"hash"
	"math/big"
)

// Kafka's bounds on a credential's iterations. The least is also its tools' default.
const (
	IterationsMin = 4096
	IterationsMax = 16384
)

// A Hash is ScramSHA256 or ScramSHA512.
type Hash string

// Hashes returns both, in the order of their numbers in the protocol, which start at 1.
func Hashes() []Hash { return []Hash{ScramSHA256, ScramSHA512} }

func (h Hash) start() hash.Hash {
	if h == ScramSHA512 {
		return sha512.New()
	}
	return sha256.New()
}

// Size is the length of a salted password.
func (h Hash) Size() int { return h.start().Size() }

func (h Hash) sum(data []byte) []byte {
	digest := h.start()
	digest.Write(data)
	return digest.Sum(nil)
}

func (h Hash) sign(key []byte, text string) []byte {
	mac := hmac.New(h.start, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// A Credential checks a SCRAM password, and is not enough to log in with.
type Credential struct {
	Salt       []byte `json:"salt"`
	StoredKey  []byte `json:"storedKey"`
	ServerKey  []byte `json:"serverKey"`
	Iterations int32  `json:"iterations"`
}

// FromSalted returns the credential of a password that a client has salted.
func (h Hash) FromSalted(salted, salt []byte, iterations int32) Credential {
	return Credential{salt, h.sum(h.sign(salted, "Client Key")), h.sign(salted, "Server Key"), iterations}
}

// FromPassword takes the password's bytes as they are, as Kafka does.
func (h Hash) FromPassword(password string) (Credential, error) {
	return h.Salt(password, nil, IterationsMin)
}

// Salt is FromPassword with a choice of iterations, and of the salt unless that is empty.
func (h Hash) Salt(password string, salt []byte, iterations int32) (Credential, error) {
	if len(salt) == 0 {
		salt = saltFrom(h.sum([]byte(rand.Text())))
	}
	salted, err := pbkdf2.Key(h.start, password, salt, int(iterations), h.Size())
	return h.FromSalted(salted, salt, iterations), err
}

// saltFrom has the look of the salts of Kafka's tools, 130 bits in base 36, so
// that a made-up one does not stand out.
func saltFrom(digest []byte) []byte {
	number := new(big.Int).SetBytes(digest)
	return number.Rsh(number, uint(8*len(digest)-130)).Append(nil, 36)
}

// Encode returns the form in which the credential is stored.
func (c Credential) Encode() string {
	text, _ := json.Marshal(c) // bytes and numbers always encode
	return string(text)
}

// DecodeCredential reverses Encode, and reports false for no text.
func DecodeCredential(text string) (c Credential, ok bool) {
	ok = json.Unmarshal([]byte(text), &c) == nil && len(c.StoredKey) > 0
	return c, ok
}
