// Package oauth checks the JSON Web Tokens of OAUTHBEARER, and gets a broker its own.
//
// # Invariants
//
//   - A token counts only if one of the issuer's public keys signed it, and it has an end.
//   - Only the URLs in the settings are read, never one that a token names.
//   - No client can make the broker ask the issuer more often than once in readEvery.
//   - An error never holds a token or a secret.
package oauth

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/rs/zerolog"

	"sazava/internal/settings"
)

// A Validator is safe for concurrent use.
type Validator struct {
	settings settings.OAuth
	keys     *keySet
}

// NewValidator reads keys that are in a file. Those of a server wait for the
// first token, so that a broker starts while its issuer is down.
func NewValidator(s settings.OAuth, log zerolog.Logger) (*Validator, error) {
	switch {
	case s.KeysURL == "":
		return nil, errors.New("OAUTHBEARER needs sasl.oauthbearer.jwks.endpoint.url: Sazava takes no unsigned tokens")
	case s.Issuer == "" && !s.AnyIssuer:
		return nil, errors.New("OAUTHBEARER needs sasl.oauthbearer.expected.issuer, or sasl.oauthbearer.allow.unverified.issuer=true")
	case len(s.Audiences) == 0 && !s.AnyAudience:
		return nil, errors.New("OAUTHBEARER needs sasl.oauthbearer.expected.audience, or sasl.oauthbearer.allow.unverified.audience=true")
	}
	keys := newKeySet(s.KeysURL, s.KeysRefresh, log)
	if _, isFile := filePath(s.KeysURL); isFile {
		if err := keys.read(context.Background(), time.Now()); err != nil {
			return nil, err
		}
	}
	return &Validator{s, keys}, nil
}

// Trouble returns why the issuer's keys could lately not be read, or "".
func (v *Validator) Trouble(now time.Time) string { return v.keys.unread.Observe(now) }

func signatureAlgorithms() []jose.SignatureAlgorithm {
	return []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	}
}

// Check returns the user that token names, and when it is no longer taken.
func (v *Validator) Check(ctx context.Context, token string, now time.Time) (user string, expires time.Time, err error) {
	parsed, err := jwt.ParseSigned(token, signatureAlgorithms())
	if err != nil {
		return "", expires, errors.New("it is not a JWT that is signed with a public key")
	}
	var standard jwt.Claims
	var all map[string]any
	err = errors.New("the issuer has no such key")
	for _, key := range v.keys.find(ctx, parsed.Headers[0].KeyID, now) {
		if err = parsed.Claims(key, &standard, &all); err == nil {
			break
		}
	}
	if err != nil {
		return "", expires, fmt.Errorf("checking its signature: %w", err)
	}
	expected := jwt.Expected{Issuer: v.settings.Issuer, AnyAudience: v.settings.Audiences, Time: now}
	if err := standard.ValidateWithLeeway(expected, v.settings.ClockSkew); err != nil {
		return "", expires, err
	}
	user, _ = all[v.settings.UserClaim].(string)
	if user = strings.TrimSpace(user); user == "" || standard.Expiry == nil {
		return "", expires, fmt.Errorf("it lacks the claim %s or exp", v.settings.UserClaim)
	}
	return user, standard.Expiry.Time().Add(v.settings.ClockSkew), nil
}
