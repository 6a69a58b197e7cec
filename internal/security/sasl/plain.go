package sasl

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"strings"
	"time"
)

// plain holds digests, whose comparison takes the same time for passwords of any length.
type plain map[string][sha256.Size]byte

// NewPlain returns PLAIN (RFC 4616) for users with the given passwords.
func NewPlain(passwords map[string]string) Mechanism {
	digests := plain{}
	for user, password := range passwords {
		digests[user] = sha256.Sum256([]byte(password))
	}
	return digests
}

func (p plain) Start() Exchange { return p }

func (p plain) Next(_ context.Context, message []byte, _ time.Time) Step {
	const invalid = "Authentication failed: Invalid username or password"
	fields := strings.SplitN(string(message), "\x00", 4)
	if len(fields) != 3 || fields[1] == "" || fields[2] == "" {
		return refuse(invalid, "the message lacks a user or a password")
	}
	actAs, user, given := fields[0], fields[1], sha256.Sum256([]byte(fields[2]))
	want, known := p[user]
	switch {
	case subtle.ConstantTimeCompare(given[:], want[:]) != 1 || !known:
		return refusePassword(invalid, user, known)
	case actAs != "" && actAs != user:
		return refuseOtherIdentity()
	}
	return Step{User: user}
}
