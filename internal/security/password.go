package security

import (
	"context"
	"errors"
	"time"

	bearer "github.com/twmb/franz-go/pkg/sasl/oauth"

	"sazava/internal/security/sasl"
)

// CheckPassword plays both sides of a login, for a caller that can send only a name and
// a password. It returns the user. For OAUTHBEARER the password is the token, which names the user.
func CheckPassword(ctx context.Context, server Mechanism, name, password string) (user string, err error) {
	own := bearer.Auth{Token: password}.AsMechanism()
	if server.Name != sasl.OAuthBearer {
		if name == "" || password == "" {
			return "", errors.New("the name or the password is empty")
		}
		if own, err = (ownLogin{mechanism: server.Name, user: name, password: password}).client(); err != nil {
			return "", err
		}
	}
	session, message, err := own.Authenticate(ctx, "")
	for exchange := server.Start(); err == nil; {
		step := exchange.Next(ctx, message, time.Now())
		if step.Refusal != nil {
			return "", errors.New(step.Refusal.Reason)
		}
		if step.User != "" {
			return step.User, nil
		}
		_, message, err = session.Challenge(step.Challenge)
	}
	return "", err
}
