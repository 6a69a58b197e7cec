package sasl

import (
	"context"
	"regexp"
	"time"
)

// A TokenCheck says whom a token names, and until when. Its error does not hold the token.
type TokenCheck func(ctx context.Context, token string, now time.Time) (user string, expires time.Time, err error)

// Extensions, before or after the token, are passed over: only custom classes read them.
var bearerMessage = regexp.MustCompile(`^[ny],(?:a=` + saslName + `)?,\x01(?:[^\x01]+\x01)*?auth=(?i:bearer) +([\w\-.~+/]+=*)\x01(?:[^\x01]+\x01)*\x01$`)

// Start makes a TokenCheck the mechanism OAUTHBEARER (RFC 7628).
func (check TokenCheck) Start() Exchange { return check }

// Next takes the exchange's one message.
func (check TokenCheck) Next(ctx context.Context, message []byte, now time.Time) Step {
	const invalid = `{"status":"invalid_token"}`
	parts := bearerMessage.FindSubmatch(message)
	if parts == nil {
		return refuse("Authentication failed: Invalid OAUTHBEARER client first message", "the message is malformed")
	}
	user, expires, err := check(ctx, string(parts[2]), now)
	if err != nil {
		step := refuse(invalid, "the token is invalid: %v", err)
		step.Challenge = []byte(invalid)
		return step
	}
	if actAs := unescapeName(string(parts[1])); actAs != "" && actAs != user {
		return refuseOtherIdentity()
	}
	return Step{User: user, Expires: expires}
}
