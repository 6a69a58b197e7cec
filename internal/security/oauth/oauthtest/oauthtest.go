// Package oauthtest gives a test an issuer of tokens, on loopback.
package oauthtest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
)

// ClientSecret gets any client id a token in its own name.
const ClientSecret = "client-secret"

const audience = "sazava"

// An Issuer serves its key at /keys, and grants tokens at /token.
type Issuer struct {
	*httptest.Server
	// KeyReads counts the requests for /keys.
	KeyReads atomic.Int32

	t   testing.TB
	key atomic.Pointer[jose.JSONWebKey]
}

// Start returns an Issuer that stops with the test.
func Start(t testing.TB) *Issuer {
	i, routes := &Issuer{t: t}, http.NewServeMux()
	i.Rotate()
	routes.HandleFunc("/keys", func(w http.ResponseWriter, _ *http.Request) {
		i.KeyReads.Add(1)
		_, _ = w.Write(i.Keys()) // the asker has gone
	})
	routes.HandleFunc("/token", i.grant)
	i.Server = httptest.NewServer(routes)
	t.Cleanup(i.Close)
	return i
}

// Settings returns those with which a broker takes this issuer's tokens.
func (i *Issuer) Settings() []string {
	return []string{
		"sasl.oauthbearer.jwks.endpoint.url=" + i.URL + "/keys",
		"sasl.oauthbearer.expected.issuer=" + i.URL,
		"sasl.oauthbearer.expected.audience=another," + audience,
	}
}

// Rotate replaces the key.
func (i *Issuer) Rotate() {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	i.check(err)
	i.key.Store(&jose.JSONWebKey{Key: key, KeyID: rand.Text(), Use: "sig"})
}

// Keys returns the JWKS.
func (i *Issuer) Keys() []byte {
	text, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{i.key.Load().Public()}})
	i.check(err)
	return text
}

// Token returns one that is good for an hour, unless changed says otherwise.
func (i *Issuer) Token(user string, changed map[string]any) string {
	now := time.Now()
	claims := map[string]any{"sub": user, "iss": i.URL, "aud": audience, "iat": now.Unix(), "exp": now.Add(time.Hour).Unix(), "scope": "all"}
	maps.Copy(claims, changed)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.key.Load()}, nil)
	i.check(err)
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	i.check(err)
	return token
}

func (i *Issuer) grant(w http.ResponseWriter, r *http.Request) {
	id, secret, _ := r.BasicAuth()
	if secret != ClientSecret {
		http.Error(w, "no client has the secret "+secret+r.FormValue("client_secret"), http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"access_token": i.Token(id, nil), "token_type": "Bearer", "expires_in": 3600}) // the asker has gone
}

func (i *Issuer) check(err error) {
	if err != nil {
		i.t.Error(err)
	}
}
