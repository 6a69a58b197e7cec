package oauth

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"sazava/internal/settings"
)

// Tokens returns a source of this broker's own token: a file, or the grant of client credentials.
func Tokens(s settings.OAuth) func() (string, error) {
	if path, isFile := filePath(s.TokenURL); isFile {
		return func() (string, error) {
			token, err := os.ReadFile(path)
			return strings.TrimSpace(string(token)), err
		}
	}
	grant := clientcredentials.Config{ClientID: s.ClientID, ClientSecret: s.ClientSecret, TokenURL: s.TokenURL, Scopes: strings.Fields(s.Scope)}
	source := grant.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, newHTTPClient()))
	return func() (string, error) {
		token, err := source.Token()
		if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its text may quote the request
			return "", fmt.Errorf("sasl.oauthbearer.token.endpoint.url answers %s", refused.Response.Status)
		} else if err != nil {
			return "", fmt.Errorf("sasl.oauthbearer.token.endpoint.url: %w", withoutURL(err))
		}
		return token.AccessToken, nil
	}
}
