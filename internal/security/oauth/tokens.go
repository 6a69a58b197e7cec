package oauth

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"sazava/internal/settings"
)

// unknownLifetime is assumed of a token whose end neither it nor its issuer tells.
const unknownLifetime = time.Minute

// Tokens returns a source of this broker's own token: a file, or the grant of client credentials.
func Tokens(s settings.OAuth) func() (string, error) {
	if path, isFile := filePath(s.TokenURL); isFile {
		return func() (string, error) {
			token, err := os.ReadFile(path)
			return strings.TrimSpace(string(token)), err
		}
	}
	granted := newGrant(s)
	return func() (string, error) { return granted.token(time.Now()) }
}

// A grant keeps a token for half of its life, so that a login which is renewed gets a new one.
type grant struct {
	ask func() (*oauth2.Token, error)

	mu               sync.Mutex
	held             string
	renewAt, expires time.Time
}

func newGrant(s settings.OAuth) *grant {
	config := clientcredentials.Config{ClientID: s.ClientID, ClientSecret: s.ClientSecret, TokenURL: s.TokenURL, Scopes: strings.Fields(s.Scope)}
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, newHTTPClient())
	return &grant{ask: func() (*oauth2.Token, error) { return config.Token(ctx) }}
}

// token goes on with the old one while that lasts, if the issuer gives no other.
func (g *grant) token(now time.Time) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if now.Before(g.renewAt) {
		return g.held, nil
	}
	fresh, err := g.ask()
	if err == nil {
		g.held, g.expires = fresh.AccessToken, endOf(fresh, now)
	} else if !now.Before(g.expires) {
		return "", explainGrant(err)
	}
	g.renewAt = now.Add(g.expires.Sub(now) / 2)
	return g.held, nil
}

// endOf is the earlier of the token's own exp and the issuer's expires_in, which is optional.
func endOf(token *oauth2.Token, now time.Time) time.Time {
	end := token.Expiry
	var claims jwt.Claims
	parsed, err := jwt.ParseSigned(token.AccessToken, signatureAlgorithms())
	// The broker that is shown the token checks its signature.
	if err == nil && parsed.UnsafeClaimsWithoutVerification(&claims) == nil && claims.Expiry != nil {
		if own := claims.Expiry.Time(); end.IsZero() || own.Before(end) {
			end = own
		}
	}
	if end.IsZero() {
		return now.Add(unknownLifetime)
	}
	return end
}

func explainGrant(err error) error {
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text may quote the request
		return fmt.Errorf("sasl.oauthbearer.token.endpoint.url answers %s", refused.Response.Status)
	}
	return fmt.Errorf("sasl.oauthbearer.token.endpoint.url: %w", withoutURL(err))
}
