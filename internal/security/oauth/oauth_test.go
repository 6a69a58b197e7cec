package oauth

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/rs/zerolog"

	"sazava/internal/security/oauth/oauthtest"
	"sazava/internal/settings"
)

func validator(t *testing.T, issuer *oauthtest.Issuer, changed ...string) *Validator {
	t.Helper()
	s, _, err := settings.Load(settings.Sources{Overrides: append(issuer.Settings(), changed...)})
	if err != nil {
		t.Fatal(err)
	}
	v, err := NewValidator(s.Security("PLAINTEXT").SASL.OAuth, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestOnlyGoodTokensPass(t *testing.T) {
	issuer, now := oauthtest.Start(t), time.Now()
	v, good := validator(t, issuer), issuer.Token("alice", map[string]any{"exp": now.Unix() - 10})
	if user, expires, err := v.Check(t.Context(), good, now); user != "alice" || expires.Unix() != now.Unix()+20 || err != nil {
		t.Fatalf("within the clock skew: got %q, %v, %v", user, expires, err)
	}
	parts, other := strings.Split(good, "."), strings.Split(issuer.Token("root", nil), ".")
	shared, _ := jose.NewSigner(jose.SigningKey{Algorithm: jose.HS256, Key: issuer.Keys()}, nil)
	withSharedKey, _ := jwt.Signed(shared).Claims(jwt.Claims{Subject: "root"}).Serialize()
	for name, token := range map[string]string{
		"expired":          issuer.Token("alice", map[string]any{"exp": now.Unix() - 60}),
		"endless":          issuer.Token("alice", map[string]any{"exp": nil}),
		"early":            issuer.Token("alice", map[string]any{"nbf": now.Unix() + 60}),
		"another issuer":   issuer.Token("alice", map[string]any{"iss": "other"}),
		"another audience": issuer.Token("alice", map[string]any{"aud": []string{"x", "y"}}),
		"no audience":      issuer.Token("alice", map[string]any{"aud": nil}),
		"no user":          issuer.Token(" ", nil),
		"another key":      oauthtest.Start(t).Token("alice", map[string]any{"iss": issuer.URL}),
		"changed claims":   parts[0] + "." + other[1] + "." + parts[2],
		"unsigned":         base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + parts[1] + ".",
		"a shared key":     withSharedKey,
	} {
		if user, _, err := v.Check(t.Context(), token, now); err == nil || user != "" || strings.Contains(err.Error(), token[:20]) {
			t.Errorf("%s: got %q, %v", name, user, err)
		}
	}
}

func TestKeysFollowTheIssuerAtABoundedRate(t *testing.T) {
	issuer, now := oauthtest.Start(t), time.Now()
	v := validator(t, issuer)
	want := func(token string, after time.Duration, passes bool, reads int32) {
		t.Helper()
		if _, _, err := v.Check(t.Context(), token, now.Add(after)); (err == nil) != passes || issuer.KeyReads.Load() != reads {
			t.Fatalf("got %v after %d reads", err, issuer.KeyReads.Load())
		}
	}
	lasting := map[string]any{"exp": now.Add(24 * time.Hour).Unix()}
	first := issuer.Token("alice", lasting)
	want(first, 0, true, 1)
	issuer.Rotate()
	second := issuer.Token("alice", lasting)
	want(second, readEvery/2, false, 1)
	want(second, time.Minute, true, 2)
	want(first, time.Minute, false, 2)

	issuer.Rotate()
	want(second, 2*time.Minute, true, 2)
	want(second, 2*time.Hour, false, 3) // a withdrawn key goes at the refresh
	third := issuer.Token("alice", lasting)
	issuer.Close()
	want(third, 4*time.Hour, true, 3)
}

func TestKeysInAFileAndAnotherClaim(t *testing.T) {
	issuer, path := oauthtest.Start(t), filepath.Join(t.TempDir(), "keys.json")
	if err := os.WriteFile(path, issuer.Keys(), 0o600); err != nil {
		t.Fatal(err)
	}
	v := validator(t, issuer, "sasl.oauthbearer.jwks.endpoint.url=file:"+path, "sasl.oauthbearer.sub.claim.name=email")
	if user, _, err := v.Check(t.Context(), issuer.Token("17", map[string]any{"email": "a@b"}), time.Now()); user != "a@b" || issuer.KeyReads.Load() > 0 {
		t.Fatalf("got %q, %v", user, err)
	}
}

func TestARefusedGrantDoesNotRepeatTheSecret(t *testing.T) {
	_, err := Tokens(settings.OAuth{TokenURL: oauthtest.Start(t).URL + "/token", ClientID: "broker", ClientSecret: "hunter2"})()
	if err == nil || !strings.Contains(err.Error(), "401") || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v", err)
	}
}

func TestAnIssuerCanWithdrawItsLastKey(t *testing.T) {
	issuer, path, now := oauthtest.Start(t), filepath.Join(t.TempDir(), "keys.json"), time.Now()
	publish := func(keys string) {
		if err := os.WriteFile(path, []byte(keys), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	publish(string(issuer.Keys()))
	v := validator(t, issuer, "sasl.oauthbearer.jwks.endpoint.url=file:"+path)
	token := issuer.Token("alice", map[string]any{"exp": now.Add(24 * time.Hour).Unix()})
	publish(`{"error":"try later"}`)
	if _, _, err := v.Check(t.Context(), token, now.Add(2*time.Hour)); err != nil {
		t.Fatalf("an answer that is no JWKS took the key away: %v", err)
	}
	publish(`{"keys":[]}`)
	if _, _, err := v.Check(t.Context(), token, now.Add(4*time.Hour)); err == nil {
		t.Fatal("a withdrawn key still signs")
	}
}

func TestAnIssuerThatFailsIsNotNamedByItsURL(t *testing.T) {
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer broken.Close()
	location := broken.URL + "/?key=hunter2"
	_, tokenErr := Tokens(settings.OAuth{TokenURL: location})()
	for _, err := range []error{tokenErr, newKeySet(location, time.Hour, zerolog.Nop()).read(t.Context(), time.Now())} {
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}
