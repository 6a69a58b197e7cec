package sasl

import (
	"context"
	"crypto/pbkdf2"
	"time"
)

// A GivenPassword returns the password that the settings give a user, if that
// is to be taken. Stored says whether the user has a credential.
type GivenPassword func(user string, stored bool) (password string, ok bool)

type scramWithGiven struct {
	scram
	given GivenPassword
}

// NewScramWithGiven is NewScram for the port in front of the store of the
// credentials, which nodes must get through before they can store their own.
func NewScramWithGiven(hash Hash, users Credentials, given GivenPassword) Mechanism {
	return &scramWithGiven{scram{hash: hash, users: users}, given}
}

func (s *scramWithGiven) Start() Exchange {
	return &scramWithGiven{scram{hash: s.hash, users: s.users}, s.given}
}

func (s *scramWithGiven) Next(_ context.Context, message []byte, _ time.Time) Step {
	if s.nonce == "" {
		return s.first(string(message))
	}
	step := s.final(string(message))
	if step.Refusal == nil {
		return step
	}
	// The client has used the salt that it was sent. Every refusal does this work, so that its time names no user.
	password, ok := s.given(s.user, s.known)
	salt, iterations := s.credential.Salt, s.credential.Iterations
	salted, err := pbkdf2.Key(s.hash.start, password, salt, int(iterations), s.hash.Size())
	if !ok || err != nil {
		return step
	}
	s.credential, s.known = s.hash.FromSalted(salted, salt, iterations), true
	return s.final(string(message))
}
