package security

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	client "github.com/twmb/franz-go/pkg/sasl"
	bearer "github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"sazava/internal/security/oauth"
	"sazava/internal/security/sasl"
	"sazava/internal/settings"
)

// ErrNoLogin means that brokers use SASL among themselves, and this one has nothing to log in with.
var ErrNoLogin = errors.New("this broker has no login for the others")

// MayBeAlone reports whether the node is a whole cluster, and so may never have to log in to another.
func MayBeAlone(s *settings.Server) bool { return s.IsController && len(s.Voters) <= 1 }

// An ownLogin is what the settings say of a broker's login to the others.
type ownLogin struct {
	mechanism      string // empty without SASL
	user, password string
	oauth          settings.OAuth
}

// ScramUsers returns the passwords of the users that a starting broker creates.
// Its own is among them if it needs it, or no cluster could form.
func ScramUsers(s *settings.Server) (map[string]string, error) {
	own, err := readOwnLogin(s)
	users := map[string]string{}
	if slices.Contains(sasl.Hashes(), sasl.Hash(own.mechanism)) && own.user != "" && own.password != "" {
		users[own.user] = own.password
	}
	maps.Copy(users, s.Logins().ScramUsers)
	return users, err
}

// PeerLogin returns how this broker logs in to the others, or nil if their listener has no SASL.
func PeerLogin(s *settings.Server) (client.Mechanism, error) {
	own, err := readOwnLogin(s)
	if err != nil {
		return nil, err
	}
	return own.client()
}

func (own ownLogin) client() (client.Mechanism, error) {
	switch {
	case own.mechanism == "":
		return nil, nil
	case own.mechanism == sasl.OAuthBearer:
		return tokenLogin(own.oauth)
	case own.user == "" || own.password == "":
		return nil, fmt.Errorf("%w: give sasl.inter.broker.username and sasl.inter.broker.password, or the JAAS options username and password", ErrNoLogin)
	case own.mechanism == sasl.Plain:
		return plain.Auth{User: own.user, Pass: own.password}.AsMechanism(), nil
	case own.mechanism == sasl.ScramSHA256:
		return scram.Auth{User: own.user, Pass: own.password}.AsSha256Mechanism(), nil
	}
	return scram.Auth{User: own.user, Pass: own.password}.AsSha512Mechanism(), nil
}

func readOwnLogin(s *settings.Server) (ownLogin, error) {
	return readLoginFor(s, s.InterBrokerListener)
}

func readLoginFor(s *settings.Server, listener string) (own ownLogin, err error) {
	logins, asked := s.Logins(), s.Security(listener)
	if !asked.UsesSASL {
		return own, nil
	}
	mechanism, err := ownMechanism(s, listener, asked.SASL.Mechanisms)
	if err != nil {
		return own, err
	}
	given := s.Mechanism(listener, mechanism)
	options, err := loginOptions(given, listener, mechanism)
	o := given.OAuth
	o.ClientID, o.ClientSecret = cmp.Or(o.ClientID, options["clientId"]), cmp.Or(o.ClientSecret, options["clientSecret"])
	o.Scope = cmp.Or(o.Scope, options["scope"])
	if s.IsControllerListener(listener) && options["username"] != "" {
		return ownLogin{mechanism, options["username"], options["password"], o}, err
	}
	return ownLogin{mechanism, cmp.Or(logins.Username, options["username"]), cmp.Or(logins.Password, options["password"]), o}, err
}

func ownMechanism(s *settings.Server, listener string, enabled []string) (string, error) {
	key, mechanism := "sasl.mechanism.inter.broker.protocol", s.Logins().Mechanism
	if s.IsControllerListener(listener) {
		key, mechanism = "sasl.mechanism.controller.protocol", s.Logins().ControllerMechanism
		// A node that only dials the listener need not say what it enables.
		if known := []string{sasl.Plain, sasl.ScramSHA256, sasl.ScramSHA512, sasl.OAuthBearer}; !s.IsController && slices.Contains(known, mechanism) {
			return mechanism, nil
		}
	}
	if mechanism == "GSSAPI" { // Kafka's default, which templates spell out
		mechanism = ""
	}
	if mechanism = cmp.Or(mechanism, cmp.Or(enabled...)); !slices.Contains(enabled, mechanism) {
		return "", fmt.Errorf("%s is %q, which is not in the sasl.enabled.mechanisms of listener %s", key, mechanism, listener)
	}
	return mechanism, nil
}

func tokenLogin(s settings.OAuth) (client.Mechanism, error) {
	if s.TokenURL == "" {
		return nil, fmt.Errorf("%w: give sasl.oauthbearer.token.endpoint.url", ErrNoLogin)
	}
	next := oauth.Tokens(s)
	return bearer.Oauth(func(context.Context) (bearer.Auth, error) {
		token, err := next()
		return bearer.Auth{Token: token}, err
	}), nil
}
