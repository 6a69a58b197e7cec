package sasl

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Credentials are the SCRAM users of a cluster.
type Credentials interface {
	// Credential returns what Encode made, or "".
	Credential(user string, hash Hash) string
	// Secret is the same on every broker, and unknown to clients.
	Secret() string
}

// Unchanged returns a check that a user's credential is still the stored one.
func Unchanged(users Credentials, user string, hash Hash, stored string) func() bool {
	return func() bool { return users.Credential(user, hash) == stored }
}

const saslName = `((?:[^=,\x00]|=2C|=3D)+)`

var (
	clientFirst = regexp.MustCompile(`^([ny],(?:a=` + saslName + `)?,)(n=` + saslName + `,r=([!-+\--~]+)((?:,[A-Za-z]+=[^,]*)*))$`)
	clientFinal = regexp.MustCompile(`^(c=([^,]*),r=([^,]+)(?:,[A-Za-z]+=[^,]*)*),p=([^,]+)$`)
)

func unescapeName(name string) string {
	return strings.NewReplacer("=2C", ",", "=3D", "=").Replace(name)
}

// scram is written out because libraries refuse the nonce of older librdkafka.
type scram struct {
	hash  Hash
	users Credentials

	// The rest is set by the first message.
	user, header       string
	clientNonce, nonce string
	transcript         string
	credential         Credential
	known              bool
	holds              func() bool
}

// NewScram returns SCRAM (RFC 5802) without channel binding.
func NewScram(hash Hash, users Credentials) Mechanism { return &scram{hash: hash, users: users} }

func (s *scram) Start() Exchange { return &scram{hash: s.hash, users: s.users} }

func (s *scram) Next(_ context.Context, message []byte, _ time.Time) Step {
	if s.nonce == "" {
		return s.first(string(message))
	}
	return s.final(string(message))
}

func (s *scram) invalid() string {
	return "Authentication failed during authentication due to invalid credentials with SASL mechanism " + string(s.hash)
}

func (s *scram) first(message string) Step {
	parts := clientFirst.FindStringSubmatch(message)
	if parts == nil {
		return refuse(s.invalid(), "the first message is malformed")
	}
	header, actAs, bare, user, clientNonce, extensions := parts[1], parts[2], parts[3], parts[4], parts[5], parts[6]
	switch {
	case actAs != "" && actAs != user:
		return refuseOtherIdentity()
	case strings.Contains(extensions, ",tokenauth=true"):
		return refuse(s.invalid(), "Sazava has no delegation tokens")
	}
	s.user, s.header, s.clientNonce, s.nonce = unescapeName(user), header, clientNonce, clientNonce+rand.Text()
	decoy := s.decoy()
	stored := s.users.Credential(s.user, s.hash)
	s.holds = Unchanged(s.users, s.user, s.hash, stored)
	s.known = stored != ""
	if !s.known {
		stored = decoy
	}
	s.credential, _ = DecodeCredential(stored) // one that is damaged matches no proof
	challenge := fmt.Sprintf("r=%s,s=%s,i=%d", s.nonce, base64.StdEncoding.EncodeToString(s.credential.Salt), s.credential.Iterations)
	s.transcript = bare + "," + challenge + ","
	return Step{Challenge: []byte(challenge)}
}

// decoy stands in for an unknown user's credential, and is the same at every try.
func (s *scram) decoy() string {
	digest := s.hash.sign([]byte(s.users.Secret()), s.user)
	return Credential{saltFrom(digest), digest, digest, IterationsMin}.Encode()
}

func (s *scram) final(message string) Step {
	parts := clientFinal.FindStringSubmatch(message)
	if parts == nil {
		return refuse(s.invalid(), "the final message is malformed")
	}
	withoutProof, binding, nonce := parts[1], parts[2], parts[3]
	proof, err := base64.StdEncoding.DecodeString(parts[4])
	switch {
	case err != nil || len(proof) != s.hash.Size() || binding != base64.StdEncoding.EncodeToString([]byte(s.header)):
		return refuse(s.invalid(), "the final message is malformed")
	case nonce != s.nonce && nonce != s.clientNonce+s.nonce: // librdkafka before 2.6.1 repeats its part
		return refuse(s.invalid(), "the final message has another nonce")
	}
	transcript := s.transcript + withoutProof
	clientKey := s.hash.sign(s.credential.StoredKey, transcript)
	subtle.XORBytes(clientKey, clientKey, proof)
	if !hmac.Equal(s.hash.sum(clientKey), s.credential.StoredKey) || !s.known {
		return refusePassword(s.invalid(), s.user, s.known)
	}
	return Step{User: s.user, Holds: s.holds, Challenge: base64.StdEncoding.AppendEncode([]byte("v="), s.hash.sign(s.credential.ServerKey, transcript))}
}
