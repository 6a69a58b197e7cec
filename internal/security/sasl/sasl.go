// Package sasl is the server's side of PLAIN, SCRAM and OAUTHBEARER.
//
// # Invariants
//
//   - An unknown user gets the same messages as a known one with a wrong
//     password, at the same step and after the same work.
//   - A Refusal holds no password, proof or token.
//   - Nothing here knows of connections, or reads a clock.
package sasl

import (
	"context"
	"fmt"
	"time"
)

// The names of the mechanisms.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

// A Mechanism starts exchanges. It is safe for concurrent use.
type Mechanism interface {
	Start() Exchange
}

// An Exchange is one attempt to log in. It is over once a Step has a User or a Refusal.
type Exchange interface {
	Next(ctx context.Context, message []byte, now time.Time) Step
}

// A Step is the answer to one message of the client's.
type Step struct {
	// Challenge is for the client. Beside a Refusal, the client acknowledges it before it is refused.
	Challenge []byte
	User      string
	// Expires is when the user's proof runs out, or zero.
	Expires time.Time
	// Holds reports whether the proof would still be taken. It is nil where that cannot change.
	Holds   func() bool
	Refusal *Refusal
}

// A Refusal ends an exchange.
type Refusal struct {
	// Public is all that the client is told.
	Public string
	// Reason is for the broker's log.
	Reason string
}

func refuse(public, format string, args ...any) Step {
	return Step{Refusal: &Refusal{public, fmt.Sprintf(format, args...)}}
}

// refusePassword does not log an unknown name, which is often a password typed in the wrong place.
func refusePassword(public, user string, known bool) Step {
	if !known {
		return refuse(public, "the user is unknown")
	}
	return refuse(public, "the password of %q is wrong", user)
}

func refuseOtherIdentity() Step {
	return refuse("Authentication failed: Client requested an authorization id that is different from username",
		"the client asks to act as another user")
}
